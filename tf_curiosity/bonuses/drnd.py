"""Distributional random network distillation (Yang et al., 2024), in its later form."""

import functools
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus, transitions
from tf_curiosity.errors import check_range
from tf_curiosity.execution.subsets import draw_weights, weighted_mean
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks.distillation import FEATURES, frame_layers, squared_error
from tf_curiosity.networks.embeddings import dense_layers
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Encoder, Layers, orthogonal
from tf_curiosity.networks.normaliser import FrameNormaliser
from tf_curiosity.networks.stack import Stack
from tf_curiosity.networks.tensors import merge_axes

_LEAKY_RELU = functools.partial(keras.activations.leaky_relu, negative_slope=0.01)


class DrndBonus(Bonus):
    """RND with `num_targets` targets, of which the predictor learns one at random each time.

    `alpha` weighs its distance from their mean, beside an estimate of 1 / √visits from their
    spread. The other arguments are those of `RndBonus`.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        *,
        num_targets: int = 5,
        alpha: float = 0.95,
        width: int = 2,
        proportion: float = 0.25,
        stacked_frames: bool = False,
        encoder: Encoder | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(observation_space, action_space)
        check_range("num_targets", num_targets, 2, 32)
        check_range("alpha", alpha, 0, 1)
        check_range("width", width, 1, 64)
        check_range("proportion", proportion, 0, 1)
        self.alpha, self.proportion = alpha, proportion
        observations, layers = ObservationFormat(observation_space), Layers(seed, orthogonal())
        self.normaliser = FrameNormaliser(observations, stacked_frames)

        def network(name: str, *hidden: int) -> Stack:
            first = frame_layers(layers, observations, width, encoder, activation=_LEAKY_RELU)
            return Stack(
                [
                    keras.Input(self.normaliser.mean.shape),
                    *first,
                    *dense_layers(layers, (*hidden, FEATURES)),
                ],
                name=name,
            )

        self.predictor = network("predictor", 256 * width, 256 * width)
        self.targets = [network(f"target_{index}") for index in range(num_targets)]
        for target in self.targets:
            target.trainable = False

    def call(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor
    ) -> tf.Tensor:
        frame = self.normaliser.frame(next_observation)
        prediction, (mean, variance) = self.predictor(frame), tf.nn.moments(self._all(frame), [1])
        # The authors do not guard against targets that agree, as all do on a frame of zeros.
        ratio = tf.abs(tf.square(prediction) - tf.square(mean)) / tf.maximum(variance, 1e-30)
        rarity = tf.sqrt(tf.clip_by_value(ratio, 1e-6, 1))
        terms = self.alpha * tf.square(prediction - mean) + (1 - self.alpha) * rarity
        return tf.reduce_sum(terms, axis=-1)

    def observe(self, observations: np.ndarray) -> None:
        self.normaliser.observe(observations)

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, np.ndarray]:
        weights = draw_weights(rng, shape, self.proportion)
        return {
            "weights": weights,
            "target": rng.integers(len(self.targets), size=shape, dtype="i4"),
        }

    def training_loss(self, rollout: Rollout) -> tf.Tensor:
        def errors(observation: tf.Tensor, choice: tf.Tensor) -> tf.Tensor:
            frame = self.normaliser.frame(observation)
            target = tf.gather(self._all(frame), choice, batch_dims=1)
            return squared_error(target, self.predictor(frame))

        weights, choice = (merge_axes(rollout.extras[name]) for name in ("weights", "target"))
        return weighted_mean(errors, weights, transitions(rollout).next_observation, choice)

    def _all(self, frame: tf.Tensor) -> tf.Tensor:
        """[N, targets, features]"""
        return tf.stack([target(frame) for target in self.targets], axis=1)
