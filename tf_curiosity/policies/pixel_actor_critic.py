"""The PyTorch actor-critics' models for pictures."""

import math

import keras
import tensorflow as tf

from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.networks.convolution import nature_windows
from tf_curiosity.networks.layers import Layers
from tf_curiosity.networks.normaliser import ObsNorm
from tf_curiosity.networks.taps import Tap, tapped
from tf_curiosity.networks.torch_starts import flatten_channels_first
from tf_curiosity.policies.actor_critic import ActorCritic, Towers, through

_RELU_GAIN, _TANH_GAIN = math.sqrt(2), 5 / 3


class CnnPolicy(ActorCritic):
    """DQN's trunk, with only 32 filters in its last convolution."""

    def __init__(self, spaces: Spaces, layers: Layers, clips_actions: bool) -> None:
        super().__init__(spaces, clips_actions)
        windows = nature_windows(self.observations.shape, refit=False)
        names, for_relu = ("conv1", "conv2", "conv3"), layers.kernel.times(_RELU_GAIN)
        self.trunk = layers.convolutions(names, (32, 64, 32), windows, None, kernel=for_relu)
        self.hidden = layers.dense("linear1", 512, kernel=for_relu)
        self.action = layers.dense("dist", self.head.size)
        self.value = layers.dense("critic_linear", 1)

    def _towers(self, features: tf.Tensor, taps: list[Tap]) -> Towers:
        features = flatten_channels_first(through(self.trunk, tf.nn.relu, features, taps))
        hidden = through([self.hidden], tf.nn.relu, features, taps)
        return tapped(self.action, hidden, taps), tapped(self.value, hidden, taps), None


class _SeparateTowers(ActorCritic):
    """The encoding is the critic's last hidden layer, before its activation."""

    enc_filter: ObsNorm

    def _add_heads(self, layers: Layers, units: int, gain: float) -> None:
        self.actor_hidden = layers.dense("linear1_a", units, kernel=layers.kernel.times(gain))
        self.action = layers.dense("fc_mean_a", self.head.size)
        self.critic_hidden = layers.dense("linear1_v", units, kernel=layers.kernel.times(gain))
        self.value = layers.dense("critic_linear_v", 1)
        self.enc_filter = ObsNorm((units,), "enc_filter")

    def encode(self, observations: tf.Tensor) -> tf.Tensor:
        return self.enc_filter(self.forward(observations).encoding)

    def _towers(self, features: tf.Tensor, taps: list[Tap]) -> Towers:
        for_actions = self.actor_hidden(
            flatten_channels_first(self._convolve(self.actor, features))
        )
        encoding = self.critic_hidden(flatten_channels_first(self._convolve(self.critic, features)))
        activate = self._activation
        return self.action(activate(for_actions)), self.value(activate(encoding)), encoding

    def _convolve(self, stack: list[keras.Layer], features: tf.Tensor) -> tf.Tensor:
        return through(stack, self._activation, features, [])


class CnnContinuousPolicySeparate(_SeparateTowers):
    """For sides of 32, 48 and 64."""

    _activation = staticmethod(tf.nn.relu)

    def __init__(self, spaces: Spaces, layers: Layers, clips_actions: bool) -> None:
        super().__init__(spaces, clips_actions)

        def halving(name: str, gain: float) -> keras.Layer:
            """`same` is one zero on each side only because the sides are even."""
            return layers.down(name, 16, 4, 2, kernel=layers.kernel.times(gain))

        further = [1.0] if self.observations.shape[0] == 64 else []  # The original omits its gain.
        gains = {"a": [_RELU_GAIN, _RELU_GAIN, *further], "v": [_RELU_GAIN, *further]}
        self.actor, self.critic = (
            [halving(f"conv{index}_{tower}", gain) for index, gain in enumerate(each, 1)]
            for tower, each in gains.items()
        )
        self._add_heads(layers, 32, _RELU_GAIN)


class Cnn3ContinuousPolicySeparate(_SeparateTowers):
    """Four frames of 32 x 32 are the depth of a volume with one channel."""

    _activation = staticmethod(tf.tanh)

    def __init__(self, spaces: Spaces, layers: Layers, clips_actions: bool) -> None:
        super().__init__(spaces, clips_actions)

        def volume(name: str, filters: int, depth: int) -> keras.Layer:
            options = layers.named(name, layers.kernel.times(_TANH_GAIN))
            return keras.layers.Conv3D(
                filters, (depth, 3, 3), (1, 2, 2), data_format="channels_last", **options
            )

        sizes = {"conv1": (32, 3), "conv2": (32, 3), "conv3": (16, 4)}
        self.actor, self.critic = (
            [volume(f"{name}_{tower}", *size) for name, size in sizes.items()] for tower in "av"
        )
        self._add_heads(layers, 64, _TANH_GAIN)

    def _convolve(self, stack: list[keras.Layer], features: tf.Tensor) -> tf.Tensor:
        volume = tf.transpose(features, [0, 3, 1, 2])[..., None]
        for layer in stack:
            margin = int(layer is not stack[-1])  # in depth alone
            volume = tf.tanh(layer(tf.pad(volume, [(0, 0), (margin, margin), *[(0, 0)] * 3])))
        return volume
