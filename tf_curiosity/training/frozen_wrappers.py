"""What a wrapper of the environments does in training, as the part of an agent that is exported."""

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.envs.normalize import EPSILON, MovingMoments, Normalization
from tf_curiosity.envs.spaces import Spaces, observation_dtype
from tf_curiosity.networks.normaliser import difference


class FrozenWrapper:
    """Changes nothing. With a `scope`, it keeps the observations' mean and variance under that."""

    inherited_steps = 0  # of an earlier run, whose statistics training is to start from

    def __init__(self, spaces: Spaces, scope: str | None = None) -> None:
        shape = spaces.observation_space.shape
        self.moments = {
            f"{scope}/{name}": keras.Variable(start, shape, "float64", trainable=False)
            for name, start in (("mean", "zeros"), ("var", "ones"))
            if scope
        }

    def observations(self, raw: tf.Tensor) -> tf.Tensor:
        """From the task's observations to the networks'."""
        return raw

    def assign(self, mean: np.ndarray, var: np.ndarray) -> None:
        for variable, value in zip(self.moments.values(), (mean, var), strict=False):
            variable.assign(value)

    def mean_and_variance(self) -> tuple[np.ndarray, np.ndarray]:
        mean, var = (each.numpy() for each in self.moments.values())
        return mean, var

    def _centred_and_variance(self, raw: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        mean, var = (each.value for each in self.moments.values())
        return difference(raw, mean), tf.cast(var, tf.float32)


class FrozenNormalize(FrozenWrapper):
    """garage's `normalize`."""

    def __init__(self, spaces: Spaces, normalization: Normalization) -> None:
        super().__init__(spaces, "normalize" if normalization.obs_alpha else None)
        self._dtype, self._gain = (
            observation_dtype(spaces.observation_space),
            normalization.pixel_gain,
        )
        self._factor, self._shift = normalization.action_map(spaces.action_space)

    def observations(self, raw: tf.Tensor) -> tf.Tensor:
        if self.moments:
            centred, var = self._centred_and_variance(raw)
            return centred / (tf.sqrt(var) + EPSILON)
        if self._gain != 1:
            raw = tf.cast(raw, tf.float32) * self._gain
        return tf.cast(raw, self._dtype)

    def actions(self, actions: tf.Tensor) -> tf.Tensor:
        """From the policy's actions to the task's, not yet clipped."""
        return actions * self._factor + self._shift

    def adopt(self, moments: MovingMoments) -> None:
        """Where each copy of the task has its own statistics, this keeps their mean."""
        self.assign(moments.mean.mean(axis=0), moments.var.mean(axis=0))

    def hand_over(self, moments: MovingMoments) -> None:
        """Training's statistics start from any that this has inherited."""
        if self.inherited_steps:
            moments.mean[:], moments.var[:] = self.mean_and_variance()
