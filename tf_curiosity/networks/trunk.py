"""Curiosity's encoder, for its policy and its feature spaces alike."""

import keras
import tensorflow as tf

from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Encoder, GlorotLayers, leaky_relu
from tf_curiosity.networks.stack import Stack


def trunk(
    layers: GlorotLayers,
    observations: ObservationFormat,
    *,
    hidden_size: int,
    outputs: int,
    layernorm: bool = False,
    encoder: Encoder | None = None,
) -> keras.Sequential:
    """From normalised observations to linear features. Only vectors need `hidden_size`."""
    if encoder:
        body = [encoder(), keras.layers.Flatten()]
    elif observations.is_picture:
        names, filters = ("conv", "conv_1", "conv_2"), (32, 64, 64)
        body = layers.convolutions(observations.shape, names, filters, leaky_relu)
    else:
        body = [layers.dense(name, hidden_size, leaky_relu) for name in ("hidden", "hidden_1")]
    body.append(layers.dense("dense", outputs, normc=True))
    if layernorm:
        body.append(keras.layers.Activation(_layer_norm))
    return Stack(body, name="trunk")


def _layer_norm(x: tf.Tensor) -> tf.Tensor:
    """Unlike Keras's: no gain or offset, and the epsilon is outside the root."""
    mean, var = tf.nn.moments(x, axes=[-1], keepdims=True)
    return (x - mean) / (tf.sqrt(var) + 1e-8)
