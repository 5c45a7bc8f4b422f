"""Curiosity's policy: a trunk, two hidden layers, and heads for actions and for one value."""

import tensorflow as tf

from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.networks.layers import Layers, UnitColumns
from tf_curiosity.networks.normaliser import FixedNormaliser
from tf_curiosity.networks.tensors import Tensors, by_step, merge_axes
from tf_curiosity.networks.trunk import trunk
from tf_curiosity.policies.policy import Policy, PolicyOutput


class SingleValuePolicy(Policy):
    value_names = ("value",)

    def __init__(
        self,
        spaces: Spaces,
        *,
        hidsize: int,
        feat_dim: int,
        layernorm: bool,
        statistics_from: int,
        seed: int,
    ) -> None:
        super().__init__(spaces)
        layers = Layers(seed)
        self.normaliser = FixedNormaliser(self.observations, statistics_from)
        self.trunk = trunk(
            layers, self.observations, hidden_size=hidsize, outputs=feat_dim, layernorm=layernorm
        )
        self.hidden = [
            layers.dense(name, hidsize, "relu", kernel=UnitColumns())
            for name in ("dense", "dense_1")
        ]
        # As in the original, the action layer is not scaled down.
        self.action = layers.dense("pd", self.head.size, kernel=UnitColumns())
        self.value = layers.dense("value_function_output", 1, kernel=UnitColumns())

    def call(
        self, observations: tf.Tensor, news: tf.Tensor, state: tf.Tensor, inputs: Tensors
    ) -> PolicyOutput:
        hidden = self.trunk(self.normaliser(merge_axes(observations)))
        for layer in self.hidden:
            hidden = layer(hidden)
        steps = observations.shape[1]
        distribution = self.head.from_layer(by_step(self.action(hidden), steps))
        return PolicyOutput(distribution, by_step(self.value(hidden), steps), state)
