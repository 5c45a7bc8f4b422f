"""Features that tell which action was taken (Pathak et al., 2017)."""

import keras
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

from tf_curiosity.features.space import Encoded, FeatureSpace
from tf_curiosity.networks.inputs import action_size
from tf_curiosity.networks.layers import Layers, UnitColumns


class InverseDynamics(FeatureSpace):
    def __init__(
        self, trunk: keras.Layer, layers: Layers, action_space: Box | Discrete, hidsize: int
    ) -> None:
        super().__init__(trunk)
        self.discrete = isinstance(action_space, Discrete)
        self.hidden = layers.dense("dense", hidsize, "relu", kernel=UnitColumns())
        self.action = layers.dense("dense_1", action_size(action_space), kernel=UnitColumns())

    def auxiliary_loss(self, batch: Encoded, noise: dict[str, tf.Tensor]) -> tf.Tensor:
        guess = self.action(self.hidden(tf.concat([batch.code, batch.next_code], axis=-1)))
        if self.discrete:
            return tf.nn.softmax_cross_entropy_with_logits(batch.action, guess)
        return 0.5 * tf.reduce_sum(tf.square(batch.action - guess), axis=-1)
