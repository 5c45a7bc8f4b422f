"""baselines' `PolicyWithValue`: a network, a head for actions, and one for values."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

from tf_curiosity.envs.spaces import Spaces, channels_last, holds_codes
from tf_curiosity.errors import UserError
from tf_curiosity.networks.codes import OneHotCells
from tf_curiosity.networks.convolution import nature_windows
from tf_curiosity.networks.distributions import Distribution
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Layers, orthogonal
from tf_curiosity.networks.lstm import ResettingLstm
from tf_curiosity.networks.normaliser import ObsNorm
from tf_curiosity.networks.stack import Stack
from tf_curiosity.networks.tensors import Tensors, by_step, merge_axes
from tf_curiosity.policies.heads import LogStdHead, action_head
from tf_curiosity.policies.policy import Policy, PolicyOutput


def mlp(
    layers: Layers,
    observations: ObservationFormat,
    pixel_range: float,
    num_layers: int = 2,
    num_hidden: int = 64,
    activation: Any = "tanh",
    layer_norm: bool = False,
) -> list[keras.Layer]:
    stack: list[keras.Layer] = [keras.layers.Flatten()]
    if pixel_range != 1:
        stack.append(keras.layers.Rescaling(1 / pixel_range))
    for index in range(num_layers):
        stack.append(layers.dense(f"mlp_fc{index}", num_hidden, None if layer_norm else activation))
        if layer_norm:
            norm = keras.layers.LayerNormalization(epsilon=1e-12, name=f"mlp_norm{index}")
            stack += [norm, keras.layers.Activation(activation)]
    return stack


def grid(
    layers: Layers, observations: ObservationFormat, pixel_range: float, **options: Any
) -> list[keras.Layer]:
    """An MLP on the cells' codes, one-hot."""
    if not holds_codes(observations.space):
        raise UserError(f"grid needs small whole numbers, not {observations}; choose mlp or cnn.")
    largest = channels_last(observations.space.high).max(axis=(0, 1)).astype(int).tolist()
    return [OneHotCells(largest), *mlp(layers, observations, 1, **options)]


def _cnn(filters: tuple[int, ...], units: int) -> Callable[..., list[keras.Layer]]:
    def build(
        layers: Layers, observations: ObservationFormat, pixel_range: float
    ) -> list[keras.Layer]:
        if not observations.is_picture:
            raise UserError(f"a CNN needs pictures, not {observations}; choose mlp.")
        windows = nature_windows(observations.shape, count=len(filters), refit=False)
        names = ("c1", "c2", "c3")[: len(filters)]
        convolutions = layers.convolutions(names, filters, windows, "relu", 1 / pixel_range)
        return [*convolutions, keras.layers.Flatten(), layers.dense("fc1", units, "relu")]

    return build


NETWORKS: dict[str, Callable[..., list[keras.Layer]]] = {
    "mlp": mlp,
    "grid": grid,
    "cnn_small": _cnn((8, 16), 128),
    "cnn": _cnn((32, 64, 64), 512),
}


class ValuePolicy(Policy):
    value_names = ("value",)

    def __init__(
        self,
        spaces: Spaces,
        network: str | keras.Layer,
        value_network: str | keras.Layer | None,
        *,
        seed: int,
        pixel_range: float,
        normalize_observations: bool = False,
        estimate_q: bool = False,
        trainable_variance: bool = True,
        trainable_bias: bool = True,
        init_logstd: float = 0.0,
        clip: tuple[Any, Any] | None = None,
        drop_matching_head: bool = False,
        nlstm: int = 0,
        lstm_norm: bool = False,
        **network_options: Any,
    ) -> None:
        """With `nlstm`, an LSTM of that many units follows the network, which both heads share."""
        actions = spaces.action_space
        if estimate_q and not isinstance(actions, Discrete):
            raise UserError("estimate_q needs Discrete actions; leave it out.")
        is_box = isinstance(actions, Box)
        head = LogStdHead(actions, init_logstd, trainable_variance) if is_box else None
        super().__init__(spaces, head or action_head(actions))
        layers, self._clip = Layers(seed, orthogonal()), clip if is_box else None

        def build(name: str, design: str | keras.Layer) -> keras.Sequential:
            if isinstance(design, str):
                stack = NETWORKS[design](layers, self.observations, pixel_range, **network_options)
            else:
                stack = [design, keras.layers.Flatten()]
            return Stack([keras.Input(self.observations.shape), *stack], name=name)

        shape = self.observations.shape
        self.rms = (
            ObsNorm(shape, "rms", clip=5.0, sum_in="float64") if normalize_observations else None
        )
        self.network, self.value_network = build("pi", network), None
        if value_network not in (None, "shared"):
            self.value_network = build("vf", network if value_network == "copy" else value_network)

        self.action, width = None, self.network.output_shape[-1]
        self.lstm = ResettingLstm(layers, nlstm, lstm_norm) if nlstm else None
        self.recurrent, self.state_size, width = bool(nlstm), 2 * nlstm, nlstm or width
        # Upstream's oddity: a latent as wide as the head is itself the logits or the mean.
        if not (drop_matching_head and width == self.head.size):
            self.action = layers.dense("pi_head", self.head.size, kernel=orthogonal(0.01))
            self.action.build((None, width))
            self.action.bias.trainable = trainable_bias
        self.value = layers.dense(
            "vf_head", self.head.size if estimate_q else 1, kernel=orthogonal(1.0)
        )

    def call(
        self, observations: tf.Tensor, news: tf.Tensor, state: tf.Tensor, inputs: Tensors
    ) -> PolicyOutput:
        steps, rows = observations.shape[1], merge_axes(observations)
        if self.lstm:
            latent, state = self.lstm(
                by_step(self.network(self._features(rows)), steps), news, state
            )
            pi, values = self._pi(merge_axes(latent)), self.value(merge_axes(latent))
        else:
            pi, values = self.heads(rows)
        return PolicyOutput(
            self.head.distribution(by_step(pi, steps)), by_step(values, steps), state
        )

    def evaluate_rows(self, observations: tf.Tensor) -> tuple[Distribution, tf.Tensor]:
        pi, values = self.heads(observations)
        return self.head.distribution(pi), values[:, 0]

    def heads(self, observations: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The logits or the mean, and the values [N, 1] or with `estimate_q` [N, actions]."""
        latent = self.network(features := self._features(observations))
        values = self.value(self.value_network(features) if self.value_network else latent)
        return self._pi(latent), values

    def _features(self, observations: tf.Tensor) -> tf.Tensor:
        features = tf.cast(self.observations.arrange(observations), tf.float32)
        return self.rms(features) if self.rms else features

    def _pi(self, latent: tf.Tensor) -> tf.Tensor:
        pi = self.action(latent) if self.action else latent
        return pi if self._clip is None else tf.clip_by_value(pi, *self._clip)

    @property
    def is_small(self) -> bool:
        """Whether it is dense layers on few numbers, and so quickest as one XLA program."""
        convolves = any(isinstance(layer, keras.layers.Conv2D) for layer in self.network.layers)
        is_dense_on_grid = holds_codes(self.observations.space) and not convolves
        return is_dense_on_grid or not self.observations.is_picture

    def policy_variables(self) -> list[keras.Variable]:
        """The trainable ones that the actions depend on, in the original's order of creation."""
        parts = self.network, self.action, self.head
        return [variable for part in parts if part for variable in part.trainable_variables]
