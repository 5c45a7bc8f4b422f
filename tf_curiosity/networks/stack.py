"""Layers that run one after another."""

from typing import Any

import keras
import tensorflow as tf

from tf_curiosity.networks.model import Group, Model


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


class Layered(Model):
    """A model whose inputs first go through the layers of its `trunk`."""

    trunk: list[keras.Layer]

    def through_trunk(self, inputs: tf.Tensor, divisor: int = 1) -> tf.Tensor:
        """They may have any dtype, and are first divided by `divisor`."""
        outputs = tf.cast(inputs, tf.float32)
        outputs = outputs / divisor if divisor > 1 else outputs
        for layer in self.trunk:
            outputs = layer(outputs)
        return outputs
