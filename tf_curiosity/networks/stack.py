"""Layers that run one after another."""

from typing import Any

import keras
import tensorflow as tf

from tf_curiosity.networks.model import Group


@keras.saving.register_keras_serializable("tf_curiosity")
class Stack(keras.Sequential):
    """Takes inputs of any dtype."""

    def call(self, inputs: tf.Tensor, training: Any = None, mask: Any = None) -> tf.Tensor:
        outputs = tf.cast(inputs, tf.float32)
        for layer in self.layers:
            outputs = layer(outputs)
        return outputs


@keras.saving.register_keras_serializable("tf_curiosity")
class StackGroup(Group, Stack):
    pass
