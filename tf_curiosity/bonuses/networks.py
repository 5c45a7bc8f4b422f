"""RND's target and predictor, which its forks also use for other ends."""

from collections.abc import Sequence

import keras
import tensorflow as tf

from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Encoder, OrthogonalLayers, leaky_relu
from tf_curiosity.networks.stack import Stack
from tf_curiosity.networks.tensors import Tensors

FEATURES = 512
TARGET_NAMES = "c1r", "c2r", "c3r"
_PREDICTOR_NAMES = (
    *("c1rp_pred", "c2rp_pred", "c3rp_pred"),
    *("fc1r_hat1_pred", "fc1r_hat2_pred", "fc1r_hat3_pred"),
)


def encoder(
    layers: OrthogonalLayers,
    observations: ObservationFormat,
    names: Sequence[str],
    width: int,
    own: Encoder | None = None,
) -> list[keras.Layer]:
    """Its last layer gives flat features."""
    if own:
        return [own(), keras.layers.Flatten()]
    if observations.is_picture:
        filters = 16 * width, 32 * width, 32 * width
        return layers.convolutions(observations.shape, names, filters, leaky_relu)
    return [layers.dense(name, 64 * width, leaky_relu) for name in ("hidden", "hidden_1")]


def target_network(
    layers: OrthogonalLayers,
    observations: ObservationFormat,
    width: int,
    own: Encoder | None = None,
) -> keras.Sequential:
    body = encoder(layers, observations, TARGET_NAMES, width, own)
    target = Stack([*body, layers.dense("fc1r", FEATURES)], name="target")
    target.trainable = False  # As an argument, it would not reach the layers.
    return target


class Predictor:
    """It is no Keras layer: its owner holds its `layers`."""

    def __init__(
        self,
        layers: OrthogonalLayers,
        observations: ObservationFormat,
        width: int,
        names: Sequence[str] = _PREDICTOR_NAMES,
        own: Encoder | None = None,
    ) -> None:
        body = encoder(layers, observations, names[:3], width, own)
        self.trunk = Stack(body, name="predictor")
        self.head = [
            *(layers.dense(name, 256 * width, tf.nn.relu) for name in names[3:5]),
            layers.dense(names[5], FEATURES),
        ]
        self.layers = [self.trunk, *self.head]

    def __call__(self, frames: tf.Tensor, *action: tf.Tensor) -> tf.Tensor:
        return run_with(self.head, self.trunk(frames), *action)


def run_with(layers: Sequence[keras.Layer], hidden: tf.Tensor, *further: tf.Tensor) -> tf.Tensor:
    """`further` features follow the input of every layer."""
    for layer in layers:
        hidden = layer(tf.concat([hidden, *further], axis=-1))
    return hidden


def squared_error(target: tf.Tensor, prediction: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.square(target - prediction), axis=-1)


def describe_features(features: tf.Tensor) -> Tensors:
    """The original's log terms about a minibatch's target features [E, T, ...]."""
    return {
        "featvar": tf.reduce_mean(tf.math.reduce_variance(features, axis=(0, 1))),
        "maxfeat": tf.reduce_max(tf.abs(features)),
    }
