"""From a policy's last layer to a distribution over actions, and from that to an action."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

from tf_curiosity.envs.spaces import centre_and_radius
from tf_curiosity.networks.distributions import Distribution, diagonal_normal
from tf_curiosity.networks.inputs import action_size, clip_action

_IMPOSSIBLE = -1e30  # as a logit; -inf would make entropies NaN


class ActionHead(keras.Layer):
    output_name: str  # what `distribution` takes, and an export shows

    def __init__(self, space: Any) -> None:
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


class _LogitHead(ActionHead):
    output_name = "logits"

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return rng.random((*shape, self.size), np.float32)

    def draw_in_graph(self, seed: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        return tf.random.stateless_uniform((rows, self.size), seed)


class CategoricalHead(_LogitHead):
    def distribution(self, outputs: tf.Tensor) -> Distribution:
        return tfp.distributions.Categorical(outputs)

    def outputs(self, distribution: Distribution) -> tf.Tensor:
        return distribution.logits_parameter()

    def sample(self, distribution: Distribution, noise: tf.Tensor) -> tf.Tensor:
        return _argmax(self.outputs(distribution) + _gumbel(noise))


class MultiCategoricalHead(_LogitHead):
    """Independent choices, whose logits lie end to end. Inside, all are padded to one width."""

    def __init__(self, space: MultiDiscrete) -> None:
        super().__init__(space)
        self._real = np.arange(space.nvec.max()) < space.nvec[:, None]
        self._places = (np.cumsum(self._real) - 1).reshape(self._real.shape)

    def distribution(self, outputs: tf.Tensor) -> Distribution:
        return tfp.distributions.Independent(tfp.distributions.Categorical(self._pad(outputs)), 1)

    def outputs(self, distribution: Distribution) -> tf.Tensor:
        padded = tf.concat(tf.unstack(distribution.distribution.logits, axis=-2), axis=-1)
        return tf.gather(padded, np.flatnonzero(self._real), axis=-1)

    def sample(self, distribution: Distribution, noise: tf.Tensor) -> tf.Tensor:
        return _argmax(self._pad(self.outputs(distribution) + _gumbel(noise)))

    def _pad(self, logits: tf.Tensor) -> tf.Tensor:
        return tf.where(self._real, tf.gather(logits, self._places, axis=-1), _IMPOSSIBLE)


class BernoulliHead(_LogitHead):
    def distribution(self, outputs: tf.Tensor) -> Distribution:
        switches = tfp.distributions.Bernoulli(outputs, dtype=tf.float32)
        return tfp.distributions.Independent(switches, 1)

    def outputs(self, distribution: Distribution) -> tf.Tensor:
        return distribution.distribution.logits

    def sample(self, distribution: Distribution, noise: tf.Tensor) -> tf.Tensor:
        return tf.cast(noise < tf.sigmoid(self.outputs(distribution)), tf.float32)


def _gumbel(uniform: tf.Tensor) -> tf.Tensor:
    """The largest sum of a logit and such a draw is a sample."""
    return -tf.math.log(-tf.math.log(uniform))


def _argmax(scores: tf.Tensor) -> tf.Tensor:
    return tf.argmax(scores, axis=-1, output_type=tf.int32)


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


class LogStdHead(NormalHead):
    """A learned spread for each element, the same in every state."""

    def __init__(
        self, space: Box, init_log_std: float = 0.0, trainable: bool = True, clips: bool = True
    ) -> None:
        super().__init__(space)
        start = np.full(self.size, init_log_std, np.float32)
        self.log_std = self.add_weight(start.shape, start, trainable=trainable, name="log_std")
        self._clips = clips

    def distribution(self, outputs: tf.Tensor) -> Distribution:
        return diagonal_normal(outputs, tf.exp(self.log_std))

    def executed(self, action: tf.Tensor) -> tf.Tensor:
        return super().executed(action) if self._clips else action


class GaussianHead(LogStdHead):
    """The network and the spread work in units in which the bounds, where there are any, are ±1."""

    def __init__(self, space: Box) -> None:
        super().__init__(space)
        self.centre, self.radius = centre_and_radius(space)

    def from_layer(self, activations: tf.Tensor) -> Distribution:
        return self.distribution(activations * self.radius + self.centre)

    def distribution(self, outputs: tf.Tensor) -> Distribution:
        return diagonal_normal(outputs, tf.exp(self.log_std) * self.radius)


_HEADS: dict[type, type[ActionHead]] = {
    Discrete: CategoricalHead,
    MultiDiscrete: MultiCategoricalHead,
    MultiBinary: BernoulliHead,
    Box: GaussianHead,
}


def action_head(space: Any) -> ActionHead:
    return next(head for kind, head in _HEADS.items() if isinstance(space, kind))(space)
