"""baselines' `PolicyWithValue`: a network, a head for actions, and one for values."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError
from tf_curiosity.networks.convolution import nature_windows
from tf_curiosity.networks.distributions import Distribution
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Layers, orthogonal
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
        **network_options: Any,
    ) -> None:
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
        pi, values = self.heads(merge_axes(observations))
        steps = observations.shape[1]
        return PolicyOutput(
            self.head.distribution(by_step(pi, steps)), by_step(values, steps), state
        )

    def evaluate_rows(self, observations: tf.Tensor) -> tuple[Distribution, tf.Tensor]:
        pi, values = self.heads(observations)
        return self.head.distribution(pi), values[:, 0]

    def heads(self, observations: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The logits or the mean, and the values [N, 1] or with `estimate_q` [N, actions]."""
        features = tf.cast(self.observations.arrange(observations), tf.float32)
        features = self.rms(features) if self.rms else features
        latent = self.network(features)
        pi = self.action(latent) if self.action else latent
        pi = pi if self._clip is None else tf.clip_by_value(pi, *self._clip)
        return pi, self.value(self.value_network(features) if self.value_network else latent)

    def policy_variables(self) -> list[keras.Variable]:
        """The trainable ones that the actions depend on, in the original's order of creation."""
        parts = self.network, self.action, self.head
        return [variable for part in parts if part for variable in part.trainable_variables]
