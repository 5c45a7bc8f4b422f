"""An agent whose networks see what garage's `normalize` gives. Its export does that part too."""

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.envs.normalize import EPSILON, MovingMoments, Normalization
from tf_curiosity.envs.spaces import Spaces, observation_dtype
from tf_curiosity.networks.normaliser import difference
from tf_curiosity.networks.weights import named_variables
from tf_curiosity.training.agent import Agent


class NormalizedAgent(Agent):
    def __init__(
        self, spaces: Spaces, normalization: Normalization, networks: dict[str, keras.Model]
    ) -> None:
        super().__init__(spaces)
        self.normalization, self.networks = normalization, networks
        shape = spaces.observation_space.shape
        self._moments = {
            name: keras.Variable(start, shape, "float64", trainable=False)
            for name, start in (("normalize/mean", "zeros"), ("normalize/var", "ones"))
            if normalization.obs_alpha
        }

    def adopt_moments(self, moments: MovingMoments) -> None:
        """Where each copy of the task has its own statistics, the agent keeps their mean."""
        for variable, by_copy in zip(
            self._moments.values(), (moments.mean, moments.var), strict=False
        ):
            variable.assign(np.mean(by_copy, axis=0))

    def variables(self) -> dict[str, keras.Variable]:
        variables: dict[str, keras.Variable] = {}
        for role, network in self.networks.items():
            variables |= named_variables(network, role)
        return variables | self._moments | super().variables()

    def seen(self, observation: tf.Tensor) -> tf.Tensor:
        """From the task's own observations."""
        if self._moments:
            mean, var = (each.value for each in self._moments.values())
            return difference(observation, mean) / (tf.sqrt(tf.cast(var, tf.float32)) + EPSILON)
        dtype, gain = (
            observation_dtype(self.spaces.observation_space),
            self.normalization.pixel_gain,
        )
        if gain != 1:
            observation = tf.cast(observation, tf.float32) * gain
        return tf.cast(observation, dtype)

    def in_task_units(self, action: tf.Tensor) -> tf.Tensor:
        """Not yet clipped."""
        factor, shift = self.normalization.action_map(self.spaces.action_space)
        return action * factor + shift
