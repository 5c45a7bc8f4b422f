"""What the PyTorch actor-critics' models share, and those for vectors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import keras
import tensorflow as tf
from gymnasium.spaces import Box

from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.networks.distributions import Distribution, diagonal_normal
from tf_curiosity.networks.layers import Layers
from tf_curiosity.networks.normaliser import ObsNorm
from tf_curiosity.networks.taps import Tap, tapped
from tf_curiosity.networks.tensors import Tensors, by_step, merge_axes
from tf_curiosity.networks.torch_starts import UnitRows
from tf_curiosity.policies.heads import CategoricalHead, LogStdHead
from tf_curiosity.policies.policy import Policy, PolicyOutput

# The logits or the mean, the values [N, 1], and any encoding.
Towers = tuple[tf.Tensor, tf.Tensor, tf.Tensor | None]


class ForwardOutputs(NamedTuple):
    distribution: Distribution
    values: tf.Tensor  # [N]
    encoding: tf.Tensor | None  # the critic's features, in the forks' models
    taps: list[Tap]


class ActorCritic(Policy):
    """Its layers have the original's names. A pass changes no filter: training does that."""

    value_names = ("value",)
    obs_filter: ObsNorm | None = None
    enc_filter: ObsNorm | None = None
    pixel_range = 255.0  # what a model without a filter divides by
    filters_every_pass = False  # If not, `obs_filter` hears of each rollout once.

    def __init__(self, spaces: Spaces, clips_actions: bool) -> None:
        actions = spaces.action_space
        is_box = isinstance(actions, Box)
        head = LogStdHead(actions, clips=clips_actions) if is_box else CategoricalHead(actions)
        super().__init__(spaces, head)

    def forward(self, observations: tf.Tensor) -> ForwardOutputs:
        taps: list[Tap] = []
        features = tf.cast(observations, tf.float32)
        features = self.obs_filter(features) if self.obs_filter else features / self.pixel_range
        outputs, values, encoding = self._towers(features, taps)
        if not isinstance(self.head, LogStdHead):
            return ForwardOutputs(self.head.distribution(outputs), values[:, 0], encoding, taps)
        log_std = tf.zeros_like(outputs) + self.head.log_std  # K-FAC needs it by sample.
        taps.append(Tap(self.head.log_std, log_std))
        return ForwardOutputs(
            diagonal_normal(outputs, tf.exp(log_std)), values[:, 0], encoding, taps
        )

    def call(
        self, observations: tf.Tensor, news: tf.Tensor, state: tf.Tensor, inputs: Tensors
    ) -> PolicyOutput:
        distribution, values, encoding, _ = self.forward(merge_axes(observations))
        steps = observations.shape[1]
        distribution = self.head.distribution(by_step(self.head.outputs(distribution), steps))
        records = {} if encoding is None else {"encodings": by_step(encoding, steps)}
        return PolicyOutput(distribution, by_step(values[:, None], steps), state, records)

    def _towers(self, features: tf.Tensor, taps: list[Tap]) -> Towers:
        raise NotImplementedError


class MlpPolicy(ActorCritic):
    """`MLPPolicy`, and its later form with a head for Discrete actions."""

    obs_filter: ObsNorm

    def __init__(
        self, spaces: Spaces, layers: Layers, clips_actions: bool, critic_units: int = 64
    ) -> None:
        super().__init__(spaces, clips_actions)
        self.obs_filter = ObsNorm(self.observations.shape, "obs_filter", clip=5.0)
        self.actor = [layers.dense(name, 64, kernel=UnitRows()) for name in ("a_fc1", "a_fc2")]
        scale = 0.01 if isinstance(self.head, LogStdHead) else 1.0
        self.action = layers.dense("a_fc_mean", self.head.size, kernel=UnitRows(scale))
        self.critic = [
            layers.dense(name, critic_units, kernel=UnitRows()) for name in ("v_fc1", "v_fc2")
        ]
        self.value = layers.dense("v_fc3", 1, kernel=UnitRows())

    def _towers(self, features: tf.Tensor, taps: list[Tap]) -> Towers:
        for_actions = through(self.actor, tf.tanh, features, taps)
        for_values = through(self.critic, tf.tanh, features, taps)
        outputs = tapped(self.action, for_actions, taps)
        encoding = for_values if self.filters_every_pass else None
        return outputs, tapped(self.value, for_values, taps), encoding


class MlpPolicySeparate(MlpPolicy):
    """With a linear model of its critic's features."""

    filters_every_pass = True

    def __init__(self, spaces: Spaces, layers: Layers, clips_actions: bool) -> None:
        super().__init__(spaces, layers, clips_actions, critic_units=32)
        self.latent_model = [
            layers.dense("fc1", 32, kernel=UnitRows()),
            layers.dense("fcr", 1, kernel=UnitRows()),
        ]
        for layer in self.latent_model:
            layer.build((None, self.head.size + 32))

    def predict_next(self, actions: tf.Tensor, encoding: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The next encoding, and the reward [N, 1]."""
        actions = actions if actions.dtype.is_floating else tf.one_hot(actions, self.head.size)
        dynamics, reward = (layer(tf.concat([actions, encoding], 1)) for layer in self.latent_model)
        return dynamics, reward


def through(
    stack: Sequence[keras.Layer],
    activation: Callable[..., tf.Tensor],
    features: tf.Tensor,
    taps: list[Tap],
) -> tf.Tensor:
    for layer in stack:
        features = activation(tapped(layer, features, taps))
    return features
