"""A feature space, and the two that learn nothing: random features and pixels."""

from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.networks.model import Model


class Encoded(NamedTuple):
    """A flat batch of transitions."""

    observation: tf.Tensor  # normalised
    code: tf.Tensor  # what the feature space makes of it
    action: tf.Tensor  # as `encode_action` gives it
    next_code: tf.Tensor
    std: tf.Tensor  # by which the observation was divided


class FeatureSpace(Model):
    """As it stands, random features: a trunk that no loss of this space trains."""

    def __init__(self, trunk: keras.Layer) -> None:
        super().__init__(name="features")
        self.trunk = trunk

    def call(self, observation: tf.Tensor) -> tf.Tensor:
        """The codes of normalised observations."""
        return self.trunk(observation)

    def features(self, code: tf.Tensor) -> tf.Tensor:
        """The part of a code that the dynamics sees."""
        return code

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, np.ndarray]:
        """Noise [E, T, ...] for `auxiliary_loss`."""
        return {}

    def auxiliary_loss(self, batch: Encoded, noise: dict[str, tf.Tensor]) -> tf.Tensor:
        """The loss [N] that trains the features."""
        return tf.zeros_like(batch.action[:, 0])


class Pixels(FeatureSpace):
    def __init__(self) -> None:
        super().__init__(keras.layers.Identity())
