"""The layers of RND's policies that come before the heads."""

from typing import NamedTuple

import keras
import tensorflow as tf

from tf_curiosity.networks.gru import ResettingGru
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Encoder, OrthogonalLayers
from tf_curiosity.networks.stack import run_layers
from tf_curiosity.networks.tensors import by_step, merge_axes

_FEED_FORWARD_UNITS = 448  # The original does not scale this, or the filters, by policy_size.


class Architecture(NamedTuple):
    recurrent: bool
    hidden_size: int
    state_size: int
    extra_hidden: bool
    gate_bias: float
    pixel_range: float  # what pictures of bytes are divided by
    encoder: Encoder | None = None  # in place of the convolutions


class Hidden(NamedTuple):
    for_actions: tf.Tensor  # [E·T, units]
    for_values: tf.Tensor  # the same
    state: tf.Tensor  # [E, state size]


class Body:
    """A trunk, a core, and a residual layer each for actions and values.

    It is no Keras layer: a policy holds its `layers` as its own, and several policies may.
    """

    def __init__(
        self, observations: ObservationFormat, layers: OrthogonalLayers, architecture: Architecture
    ) -> None:
        self.architecture, self._observations = architecture, observations
        self._reads_pixels = observations.is_picture and observations.is_bytes
        if architecture.encoder:
            rescale = keras.layers.Rescaling(
                1 / architecture.pixel_range if self._reads_pixels else 1
            )
            self.encoder, self._flatten = [rescale, architecture.encoder()], keras.layers.Flatten()
        elif observations.is_picture:
            *self.encoder, self._flatten = layers.convolutions(
                observations.shape,
                names=("c1", "c2", "c3"),
                filters=(32, 64, 64),
                activation=tf.nn.relu,
                last_size=4,  # as in the original, although its paper names DQN's encoder
                input_scale=1 / architecture.pixel_range if self._reads_pixels else 1.0,
            )
        else:
            self.encoder = [layers.dense("hidden", architecture.hidden_size, tf.nn.relu)]
            self._flatten = tf.identity
        self._fc1 = layers.dense("fc1", architecture.hidden_size, tf.nn.relu)
        if architecture.recurrent:
            self._core = ResettingGru(layers, architecture.state_size, architecture.gate_bias)
        else:
            self._core = layers.dense("fc_additional", _FEED_FORWARD_UNITS, tf.nn.relu)
        self.units: int = self._core.units
        names = ("fc2val", "fc2act") if architecture.extra_hidden else ()
        self._residuals = [layers.dense(name, self.units, tf.nn.relu, gain=0.1) for name in names]
        trunk = keras.Sequential([*self.encoder, self._fc1], name="trunk")
        self.layers = [trunk, self._core, *self._residuals]

    def feature_map(self, observations: tf.Tensor) -> tf.Tensor:
        """From raw observations [E, T, ...] to the last convolution's output [E·T, ...]."""
        seen = self._observations
        read = seen.arrange if self._reads_pixels else seen.within_bounds
        return run_layers(self.encoder, read(merge_axes(observations)))

    def hidden(
        self, feature_map: tf.Tensor, news: tf.Tensor, state: tf.Tensor, *further: tf.Tensor
    ) -> Hidden:
        """`further` features [E·T, size] join those of the observation."""
        features = self._fc1(tf.concat([self._flatten(feature_map), *further], axis=-1))
        if self.architecture.recurrent:
            states = self._core(by_step(features, news.shape[1]), news, state)
            hidden, state = merge_axes(states), states[:, -1]
        else:
            hidden, state = self._core(features), tf.zeros_like(state)
        if not self._residuals:
            return Hidden(hidden, hidden, state)
        for_values, for_actions = (hidden + layer(hidden) for layer in self._residuals)
        return Hidden(for_actions, for_values, state)
