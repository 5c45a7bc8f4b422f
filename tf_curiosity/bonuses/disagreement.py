"""Exploration by disagreement (Pathak, Gandhi and Gupta, 2019)."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus, transitions
from tf_curiosity.errors import check_range
from tf_curiosity.execution.subsets import draw_mask
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.features.dynamics import ResidualDynamics
from tf_curiosity.networks.inputs import ObservationFormat, encode_action
from tf_curiosity.networks.layers import Encoder, Layers
from tf_curiosity.networks.normaliser import FixedNormaliser
from tf_curiosity.networks.tensors import merge_axes
from tf_curiosity.networks.trunk import trunk

_SHARE = 0.8  # of the samples, from which each model learns in a step


class DisagreementBonus(Bonus):
    """The variance among `num_dynamics` forward models' predictions of fixed random features.

    The other arguments are those of `CuriosityBonus`.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        *,
        num_dynamics: int = 5,
        hidsize: int = 512,
        feat_dim: int = 512,
        statistics_from: int = 10_001,
        encoder: Encoder | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(observation_space, action_space)
        check_range("num_dynamics", num_dynamics, 2, 32)
        check_range("hidsize", hidsize, 1, 4096)
        check_range("feat_dim", feat_dim, 1, 4096)
        check_range("statistics_from", statistics_from, 2)
        observations, layers = ObservationFormat(observation_space), Layers(seed)
        self.normaliser = FixedNormaliser(observations, statistics_from)
        self.features = trunk(
            layers, observations, hidden_size=hidsize, outputs=feat_dim, encoder=encoder
        )
        self.features.trainable = False
        self.models = [
            ResidualDynamics(layers, hidsize, feat_dim, name=f"dynamics_{index}")
            for index in range(num_dynamics)
        ]
        self.predictions(*self.blank_transition()[:2])  # This makes the variables.

    def call(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor
    ) -> tf.Tensor:
        predictions = self.predictions(observation, action)
        return tf.reduce_mean(tf.math.reduce_variance(predictions, axis=1), axis=-1)

    def predictions(self, observation: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
        """[N, models, features]"""
        features = self.features(self.normaliser(observation))
        action = encode_action(self.action_space, action)
        return tf.stack([model(features, action) for model in self.models], axis=1)

    def observe(self, observations: np.ndarray) -> None:
        self.normaliser.update(observations)

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, np.ndarray]:
        return {"kept": draw_mask(rng, (*shape, len(self.models)), _SHARE)}

    def training_loss(self, rollout: Rollout) -> tf.Tensor:
        observation, action, next_observation = transitions(rollout)
        target = self.features(self.normaliser(next_observation))
        errors = tf.square(self.predictions(observation, action) - target[:, None])
        kept_errors = merge_axes(rollout.extras["kept"]) / _SHARE * tf.reduce_mean(errors, axis=-1)
        return tf.reduce_sum(tf.reduce_mean(kept_errors, axis=0))
