"""The layers of RND's policies that come before the heads."""

from collections.abc import Sequence
from typing import NamedTuple

import keras
import tensorflow as tf

from tf_curiosity.networks.convolution import nature_windows
from tf_curiosity.networks.gru import ResettingGru
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Encoder, Layers, orthogonal
from tf_curiosity.networks.model import Group, Model
from tf_curiosity.networks.stack import StackGroup
from tf_curiosity.networks.tensors import by_step, merge_axes

_FEED_FORWARD_UNITS = 448  # The original does not scale this, or the filters, by policy_size.


class Hidden(NamedTuple):
    for_actions: tf.Tensor  # [E·T, units]
    for_values: tf.Tensor  # the same
    state: tf.Tensor  # [E, state size]


class Trunk(Model):
    """From raw observations [N, ...] to features [N, units].

    Pictures of bytes are divided by `pixel_range`. An `encoder` replaces the convolutions.
    """

    def __init__(
        self,
        observations: ObservationFormat,
        layers: Layers,
        units: int,
        pixel_range: float = 255.0,
        encoder: Encoder | None = None,
    ) -> None:
        super().__init__(name="trunk")
        reads_pixels = observations.is_picture and observations.is_bytes
        self._read = observations.arrange if reads_pixels else observations.within_bounds
        scale = 1 / pixel_range if reads_pixels else 1.0
        if encoder:
            first = [keras.layers.Rescaling(scale), encoder()]
        elif observations.is_picture:
            # The last size is the original's, although its paper names DQN's encoder.
            windows = nature_windows(observations.shape, last_size=4)
            first = layers.convolutions(("c1", "c2", "c3"), (32, 64, 64), windows, "relu", scale)
        else:
            first = [layers.dense("hidden", units, "relu")]
        self.encoder, self.flatten = StackGroup(first), keras.layers.Flatten("channels_last")
        self.dense = layers.dense("fc1", units, "relu")

    def call(self, observations: tf.Tensor, further: Sequence[tf.Tensor] = ()) -> tf.Tensor:
        """`further` features, [N, size] each, join those of the observation."""
        return self.features(self.feature_map(observations), further)

    def feature_map(self, observations: tf.Tensor) -> tf.Tensor:
        return self.encoder(self._read(observations))

    def features(self, feature_map: tf.Tensor, further: Sequence[tf.Tensor] = ()) -> tf.Tensor:
        return self.dense(tf.concat([self.flatten(feature_map), *further], axis=-1))


class Body(Group, Model):
    """A trunk, a GRU or a dense layer, and perhaps a residual layer each for actions and values."""

    def __init__(
        self,
        trunk: Trunk,
        layers: Layers,
        *,
        recurrent: bool,
        state_size: int,
        extra_hidden: bool = True,
        gate_bias: float = 0.0,
    ) -> None:
        super().__init__(name="body")
        self.trunk, self.recurrent, self.state_size = trunk, recurrent, state_size
        if recurrent:
            self.core = ResettingGru(layers, state_size, gate_bias)
        else:
            self.core = layers.dense("fc_additional", _FEED_FORWARD_UNITS, "relu")
        self.units: int = self.core.units
        self.residuals = [
            layers.dense(name, self.units, "relu", kernel=orthogonal(0.1))
            for name in (("fc2val", "fc2act") if extra_hidden else ())
        ]

    def call(
        self,
        observations: tf.Tensor,
        news: tf.Tensor,
        state: tf.Tensor,
        further: Sequence[tf.Tensor] = (),
    ) -> Hidden:
        """From raw observations [E, T, ...] and a state. `news` [E, T] marks episodes' starts."""
        return self.from_features(self.trunk(merge_axes(observations), further), news, state)

    def from_features(self, features: tf.Tensor, news: tf.Tensor, state: tf.Tensor) -> Hidden:
        if self.recurrent:
            states = self.core(by_step(features, news.shape[1]), news, state)
            hidden, state = merge_axes(states), states[:, -1]
        else:
            hidden, state = self.core(features), tf.zeros_like(state)
        if not self.residuals:
            return Hidden(hidden, hidden, state)
        for_values, for_actions = (hidden + layer(hidden) for layer in self.residuals)
        return Hidden(for_actions, for_values, state)
