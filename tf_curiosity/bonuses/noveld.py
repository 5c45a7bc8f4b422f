"""NovelD: the rise in novelty, paid at a state's first visit (Zhang et al., 2021)."""

import itertools
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus, transitions
from tf_curiosity.bonuses.combined import Combined
from tf_curiosity.bonuses.counts import CountsBonus
from tf_curiosity.errors import check_range
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks import embeddings
from tf_curiosity.networks.embeddings import Embedding, norm
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Encoder, Layers, orthogonal
from tf_curiosity.networks.stack import Stack
from tf_curiosity.networks.torch_starts import torch_default


class NoveltyRise(Bonus):
    """max(n(o′) − `scale_fac` · n(o), 0), with RND's unsquared error on `embedding` as n."""

    def __init__(
        self, action_space: Any, embedding: Embedding, layers: Layers, scale_fac: float
    ) -> None:
        super().__init__(embedding.format.space, action_space)
        check_range("scale_fac", scale_fac, 0)
        self.embedding, self.scale_fac, size = embedding, scale_fac, embedding.size
        self.target = _torch_mlp(layers, "target", (size, 128, 128, 128, 128))
        self.predictor = _torch_mlp(layers, "predictor", (size, size, size, 128, 128, 128))
        self.target.trainable = False

    def call(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor
    ) -> tf.Tensor:
        before = self.scale_fac * self.novelty(observation) if self.scale_fac else 0.0
        return tf.nn.relu(self.novelty(next_observation) - before)

    def novelty(self, observation: tf.Tensor) -> tf.Tensor:
        features = self.embedding(observation)
        return norm(self.predictor(features) - self.target(features))

    def training_loss(self, rollout: Rollout) -> tf.Tensor:
        return tf.reduce_mean(self.novelty(transitions(rollout).next_observation))


class NoveldBonus(Combined):
    """max(n(o′) − `scale_fac` · n(o), 0) if N(o′) = 1, and else 0.

    `width` multiplies the sizes of the fixed encoder's layers, and so of the predictor's first two.
    `counts` are the options of the `CountsBonus` that gives N.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        *,
        scale_fac: float = 0.5,
        width: float = 1.0,
        encoder: Encoder | None = None,
        seed: int = 0,
        **counts: Any,
    ) -> None:
        check_range("width", width, 1 / 32, 4)
        observations, layers = ObservationFormat(observation_space), Layers(seed, orthogonal())
        *filters, units = (round(width * size) for size in (32, 128, 512, 1024))
        if encoder or not embeddings.is_grid(observations):  # The authors' takes only a grid.
            body = embeddings.elu_trunk(layers, observations, encoder=encoder)
        else:
            body = embeddings.elu_convolutions(layers, filters, (1, 2, 2))
        body += [keras.layers.Flatten(), *(layers.dense(k, units, "relu") for k in ("fc", "fc_1"))]
        embedding = Embedding(observations, body, raw_codes=True, fixed=True)
        counts.setdefault("form", "first_visit")
        gate = CountsBonus(observation_space, action_space, **counts)
        super().__init__("*", NoveltyRise(action_space, embedding, layers, scale_fac), gate)


def _torch_mlp(layers: Layers, name: str, sizes: Sequence[int]) -> Stack:
    """From the first size through the others, with ReLU between its layers."""
    stack = [keras.Input(sizes[:1])]
    for index, (inputs, units) in enumerate(itertools.pairwise(sizes)):
        activation = "relu" if index + 2 < len(sizes) else None
        stack.append(layers.dense(f"dense_{index}", units, activation, **torch_default(inputs)))
    return Stack(stack, name=name)
