"""RND's target and predictor, which its forks also use for other ends."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_curiosity.networks.convolution import nature_windows
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Encoder, Layers, leaky_relu
from tf_curiosity.networks.model import Group, Model
from tf_curiosity.networks.stack import Stack
from tf_curiosity.networks.tensors import Tensors

FEATURES = 512
_TARGET_NAMES = "c1r", "c2r", "c3r"
_PREDICTOR_NAMES = (
    *("c1rp_pred", "c2rp_pred", "c3rp_pred"),
    *("fc1r_hat1_pred", "fc1r_hat2_pred", "fc1r_hat3_pred"),
)


def frame_layers(
    layers: Layers,
    observations: ObservationFormat,
    width: int,
    encoder: Encoder | None = None,
    names: Sequence[str] = _TARGET_NAMES,
    activation: Any = leaky_relu,
) -> list[keras.Layer]:
    """From a normalised frame to flat features."""
    flatten = keras.layers.Flatten("channels_last")
    if encoder:
        return [encoder(), flatten]
    if observations.is_picture:
        filters, windows = (16 * width, 32 * width, 32 * width), nature_windows(observations.shape)
        return [*layers.convolutions(names, filters, windows, activation), flatten]
    return [layers.dense(name, 64 * width, activation) for name in ("hidden", "hidden_1")]


def target_network(
    layers: Layers, observations: ObservationFormat, width: int, encoder: Encoder | None = None
) -> Stack:
    """From normalised frames [N, ...] to fixed random features [N, 512]."""
    first = frame_layers(layers, observations, width, encoder)
    target = Stack([*first, layers.dense("fc1r", FEATURES)], name="target")
    target.trainable = False  # As an argument, it would not reach the layers.
    return target


class Predictor(Group, Model):
    """From normalised frames [N, ...], and perhaps actions [N, size], to features [N, 512]."""

    def __init__(
        self,
        layers: Layers,
        observations: ObservationFormat,
        width: int,
        encoder: Encoder | None = None,
        names: Sequence[str] = _PREDICTOR_NAMES,
    ) -> None:
        super().__init__(name="predictor")
        first = frame_layers(layers, observations, width, encoder, names[:3])
        self.trunk = Stack(first, name="predictor")
        self.head = [
            *(layers.dense(name, 256 * width, "relu") for name in names[3:5]),
            layers.dense(names[5], FEATURES),
        ]

    def call(self, frames: tf.Tensor, action: tf.Tensor | None = None) -> tf.Tensor:
        return run_with_action(self.head, self.trunk(frames), action)


def run_with_action(
    layers: Sequence[keras.Layer], hidden: tf.Tensor, action: tf.Tensor | None
) -> tf.Tensor:
    """Any action joins the input of every layer."""
    for layer in layers:
        hidden = layer(hidden if action is None else tf.concat([hidden, action], axis=-1))
    return hidden


def squared_error(target: tf.Tensor, prediction: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.square(target - prediction), axis=-1)


def describe_features(features: tf.Tensor) -> Tensors:
    """The original's log terms about a minibatch's target features [E, T, ...]."""
    return {
        "featvar": tf.reduce_mean(tf.math.reduce_variance(features, axis=(0, 1))),
        "maxfeat": tf.reduce_max(tf.abs(features)),
    }
