"""What enters and leaves a layer in one pass, for an optimiser that needs to know."""

from typing import NamedTuple

import keras
import tensorflow as tf


class Tap(NamedTuple):
    bias: keras.Variable
    outputs: tf.Tensor  # by sample, before any activation
    kernel: keras.Variable | None = None  # of a dense layer, or of a convolution without padding
    inputs: tf.Tensor | None = None
    stride: int = 1


def tapped(layer: keras.Layer, inputs: tf.Tensor, taps: list[Tap]) -> tf.Tensor:
    """Apply a layer that has no activation, and note its tap."""
    outputs = layer(inputs)
    taps.append(Tap(layer.bias, outputs, layer.kernel, inputs, getattr(layer, "strides", [1])[0]))
    return outputs
