"""From a policy's last layer to a distribution over actions, and from that to an action."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp
from gymnasium.spaces import Box, Discrete

from tf_curiosity.networks.distributions import Distribution, diagonal_normal
from tf_curiosity.networks.inputs import action_size, clip_action
from tf_curiosity.spaces import centre_and_radius


class ActionHead(keras.Layer):
    output_name: str  # what `distribution` takes, and an export shows

    def __init__(self, space: Box | Discrete) -> None:
        super().__init__(name="actions")
        self.space: Any = space
        self.size = action_size(space)
        self.built = True  # It is never called as a layer.

    def from_layer(self, activations: tf.Tensor) -> Distribution:
        return self.distribution(activations)

    def distribution(self, outputs: tf.Tensor) -> Distribution:
        raise NotImplementedError

    def outputs(self, distribution: Distribution) -> tf.Tensor:
        """The inverse of `distribution`."""
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """Noise [*shape, size] for `sample`."""
        raise NotImplementedError

    def draw_in_graph(self, seed: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def sample(self, distribution: Distribution, noise: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def executed(self, action: tf.Tensor) -> tf.Tensor:
        """What the environment makes of an action."""
        return action


class CategoricalHead(ActionHead):
    output_name = "logits"

    def distribution(self, outputs: tf.Tensor) -> Distribution:
        return tfp.distributions.Categorical(outputs)

    def outputs(self, distribution: Distribution) -> tf.Tensor:
        return distribution.logits_parameter()

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return rng.random((*shape, self.size), np.float32)

    def draw_in_graph(self, seed: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        return tf.random.stateless_uniform((rows, self.size), seed)

    def sample(self, distribution: Distribution, noise: tf.Tensor) -> tf.Tensor:
        """The Gumbel-max trick."""
        gumbel = -tf.math.log(-tf.math.log(noise))
        return tf.argmax(self.outputs(distribution) + gumbel, axis=-1, output_type=tf.int32)


class NormalHead(ActionHead):
    """For a network that makes its own diagonal normal."""

    output_name = "mean"

    def outputs(self, distribution: Distribution) -> tf.Tensor:
        return distribution.distribution.loc

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return rng.standard_normal((*shape, self.size), np.float32)

    def draw_in_graph(self, seed: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        return tf.random.stateless_normal((rows, self.size), seed)

    def sample(self, distribution: Distribution, noise: tf.Tensor) -> tf.Tensor:
        return self.outputs(distribution) + distribution.distribution.scale * noise

    def executed(self, action: tf.Tensor) -> tf.Tensor:
        return clip_action(self.space, action)


class GaussianHead(NormalHead):
    """A learned spread for each element, the same in every state.

    The network and the spread work in units in which the bounds, where there are any, are ±1.
    """

    def __init__(self, space: Box) -> None:
        super().__init__(space)
        self.log_std = self.add_weight((self.size,), "zeros", name="log_std")
        self.centre, self.radius = centre_and_radius(space)

    def from_layer(self, activations: tf.Tensor) -> Distribution:
        return self.distribution(activations * self.radius + self.centre)

    def distribution(self, outputs: tf.Tensor) -> Distribution:
        return diagonal_normal(outputs, tf.exp(self.log_std) * self.radius)


def action_head(space: Box | Discrete) -> ActionHead:
    return CategoricalHead(space) if isinstance(space, Discrete) else GaussianHead(space)
