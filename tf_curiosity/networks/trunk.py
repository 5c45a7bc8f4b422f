"""Curiosity's encoder, for its policy and its feature spaces alike."""

import keras
import tensorflow as tf

from tf_curiosity.networks.convolution import nature_windows
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Encoder, Layers, UnitColumns, leaky_relu
from tf_curiosity.networks.stack import Stack


def trunk(
    layers: Layers,
    observations: ObservationFormat,
    *,
    hidden_size: int,
    outputs: int,
    layernorm: bool = False,
    encoder: Encoder | None = None,
) -> Stack:
    """From normalised observations to linear features. Only vectors need `hidden_size`."""
    if encoder:
        body = [encoder(), keras.layers.Flatten()]
    elif observations.is_picture:
        names, filters = ("conv", "conv_1", "conv_2"), (32, 64, 64)
        body = layers.convolutions(names, filters, nature_windows(observations.shape), leaky_relu)
        body.append(keras.layers.Flatten("channels_last"))
    else:
        body = [layers.dense(name, hidden_size, leaky_relu) for name in ("hidden", "hidden_1")]
    body.append(layers.dense("dense", outputs, kernel=UnitColumns()))
    if layernorm:
        body.append(keras.layers.Activation(_layer_norm))
    return Stack(body, name="trunk")


@keras.saving.register_keras_serializable("tf_curiosity")
def _layer_norm(x: tf.Tensor) -> tf.Tensor:
    """Unlike Keras's: no gain or offset, and the epsilon is outside the root."""
    mean, var = tf.nn.moments(x, axes=[-1], keepdims=True)
    return (x - mean) / (tf.sqrt(var) + 1e-8)
