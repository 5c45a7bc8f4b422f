"""Features that tell which action was taken (Pathak et al., 2017)."""

from typing import Any

import keras
import tensorflow as tf
from gymnasium.spaces import Box, Discrete, MultiBinary

from tf_curiosity.features.space import Encoded, FeatureSpace
from tf_curiosity.networks.inputs import action_size
from tf_curiosity.networks.layers import Layers, UnitColumns


class InverseDynamics(FeatureSpace):
    def __init__(self, trunk: keras.Layer, layers: Layers, action_space: Any, hidsize: int) -> None:
        super().__init__(trunk)
        self.action_space = action_space
        self.hidden = layers.dense("dense", hidsize, "relu", kernel=UnitColumns())
        self.action = layers.dense("dense_1", action_size(action_space), kernel=UnitColumns())

    def auxiliary_loss(self, batch: Encoded, noise: dict[str, tf.Tensor]) -> tf.Tensor:
        guess = self.action(self.hidden(tf.concat([batch.code, batch.next_code], axis=-1)))
        return action_loss(self.action_space, batch.action, guess)


def action_loss(space: Any, encoded: tf.Tensor, guess: tf.Tensor) -> tf.Tensor:
    """[N]: the cross-entropy of choices, or half the squared error of a Box's actions."""
    if isinstance(space, Box):
        return 0.5 * tf.reduce_sum(tf.square(encoded - guess), axis=-1)
    if isinstance(space, MultiBinary):
        return tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(encoded, guess), axis=-1)
    if isinstance(space, Discrete):
        return tf.nn.softmax_cross_entropy_with_logits(encoded, guess)
    choices = (tf.split(each, space.nvec.tolist(), axis=-1) for each in (encoded, guess))
    return tf.add_n(list(map(tf.nn.softmax_cross_entropy_with_logits, *choices)))
