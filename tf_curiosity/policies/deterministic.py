"""Policies that give one action for an observation, and no distribution."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.networks.inputs import ObservationFormat, action_size
from tf_curiosity.networks.layers import Seed
from tf_curiosity.networks.mlp import Mlp, as_floats
from tf_curiosity.networks.model import Model


class ContinuousMLPPolicy(Model):
    """Its tanh is not scaled to the action's bounds: `normalize` does that."""

    def __init__(
        self,
        env_spec: Spaces,
        *,
        name: str = "ContinuousMLPPolicy",
        hidden_sizes: Sequence[int] = (64, 64),
        output_nonlinearity: Any = "tanh",
        seed: Seed = None,
        **mlp_options: Any,
    ) -> None:
        super().__init__(name=name)
        options = {"hidden_sizes": hidden_sizes, "output_nonlinearity": output_nonlinearity}
        self.options = options | mlp_options
        self._observations = ObservationFormat(env_spec.observation_space)
        self.mlp = Mlp("mlp", action_size(env_spec.action_space), seed, **self.options)
        self(self._observations.blank())

    def call(self, observations: tf.Tensor) -> tf.Tensor:
        return self.mlp(as_floats(self._observations, observations))


class DiscreteQFArgmaxPolicy(Model):
    """Takes the first of the actions with the highest value."""

    def __init__(self, env_spec: Spaces, qf: keras.Model, *, name: str = "policy") -> None:
        super().__init__(name=name)
        self.qf = qf
        self.built = True  # It has no weights of its own.

    def call(self, observations: tf.Tensor) -> tf.Tensor:
        return tf.argmax(self.qf(observations), axis=1, output_type=tf.int32)
