"""The settings of DDPG, TD3 and DQN, under the names and defaults of garage's arguments."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, ClassVar

from gymnasium.spaces import Box, Discrete

from tf_curiosity.algorithms.garage.network_settings import (
    ActorSettings,
    CriticSettings,
    DiscreteQSettings,
)
from tf_curiosity.config.off_policy import OffPolicySettings
from tf_curiosity.config.settings import setting
from tf_curiosity.config.training import ENV_HELP, dense_weights
from tf_curiosity.envs.spaces import Spaces, flat_size, is_picture, picture_sides
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.errors import UserError

_NOISE = "The noise on actions: Ornstein-Uhlenbeck, Gaussian or none."
_NOISE_FLAGS = {
    "ou": ("mu", "sigma", "theta", "dt", "x0", "ou_noise"),
    "gaussian": ("max_sigma", "min_sigma"),
    "none": (),
}
_POOL_FLAGS = "qf.pool_shapes", "qf.pool_strides"
_CONVOLUTION_FLAGS = (
    "qf.strides",
    "qf.padding",
    "qf.cnn_hidden_nonlinearity",
    "qf.max_pooling",
    *_POOL_FLAGS,
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class DdpgSettings(OffPolicySettings):
    action_space_class = Box
    num_critics: ClassVar[int] = 1
    original_forms: ClassVar[Mapping[str, object]] = {
        **OffPolicySettings.original_forms,
        "ou_noise": "shared",
        "noise_bounds": "task",
    }
    ignored: ClassVar[tuple[str, ...]] = ("max_action",)

    env: str = setting("Pendulum-v1", ENV_HELP)
    policy: ActorSettings = dataclasses.field(default_factory=ActorSettings)
    qf: CriticSettings = dataclasses.field(default_factory=CriticSettings)

    # Learning
    policy_lr: float = setting(1e-4, "Adam's learning rate for the policy.", low=0)
    target_update_tau: float = setting(0.01, "The share by which targets follow.", low=0, high=1)
    policy_weight_decay: float = setting(0.0, "Weighs the policy's squared hidden kernels.", low=0)
    qf_weight_decay: float = setting(0.0, "Weighs the Q-function's.", low=0)
    clip_return: float = setting(math.inf, "Clips the critic's targets to ± this.", low=0)
    clip_pos_returns: bool = setting(False, "Clip those targets to at most 0.")
    max_action: float | None = setting(None, "No effect, as in garage.")

    # Exploration
    exploration: str = setting("ou", _NOISE, choices=list(_NOISE_FLAGS))
    noise_bounds: str = setting(
        "normalized",
        "Under --normalize with --action_scaling=original, clip noisy actions to the task's "
        "bounds, as garage does, or to the range that is mapped onto them.",
        choices=("task", "normalized"),
    )
    mu: float = setting(0.0, "ou: the mean that the noise returns to.")
    sigma: float = setting(0.3, "ou: the scale of the noise.", low=0)
    theta: float = setting(0.15, "ou: the rate of that return.", low=0)
    dt: float = setting(0.01, "ou: the time of a step.", low=0)
    x0: tuple[float, ...] = setting((0.0,), "ou: its start, for all of an action or each element.")
    ou_noise: str = setting(
        "per_env",
        "ou: one process for all environments, as in garage, or one for each.",
        choices=("shared", "per_env"),
    )
    max_sigma: float = setting(1.0, "gaussian: the deviation at the start.", low=0)
    min_sigma: float = setting(0.1, "gaussian: the deviation after its decay.", low=0)

    def decays(self) -> bool:
        return self.exploration == "gaussian" and self.max_sigma != self.min_sigma

    @property
    def return_range(self) -> tuple[float, float]:
        return -self.clip_return, 0.0 if self.clip_pos_returns else self.clip_return

    def action_options(self) -> dict[str, Any]:
        if self.normalize or self.action_scaling == "original":
            return super().action_options()
        # Any other policy may well give the task's own actions.
        return {"scaled": "all" if self.policy.output_nonlinearity == "tanh" else "none"}

    def environment(self) -> EnvironmentSpec:
        spec = super().environment()
        # Here --reward_scale is the learner's.
        return spec.with_options(reward_scale=1.0) if spec.is_gymnasium else spec

    def count_weights(self, spaces: Spaces) -> dict[str, int]:
        seen, taken = flat_size(spaces.observation_space), flat_size(spaces.action_space)
        return {
            "--policy.hidden_sizes": dense_weights(seen, *self.policy.hidden_sizes, taken),
            "--qf.hidden_sizes": self.num_critics
            * dense_weights(seen + taken, *self.qf.hidden_sizes),
        }

    def check_fit(self, spaces: Spaces, available_bytes: int) -> None:
        super().check_fit(spaces, available_bytes)
        if len(self.x0) not in (1, size := spaces.action_space.shape[0]):
            raise UserError(f"--x0 has {len(self.x0)} values; give 1, or the action's {size}.")

    def noise_space(self, space: Box) -> Box:
        """What noisy actions are clipped to."""
        if self.noise_bounds == "normalized" and self._normalize_maps(space):
            return Box(-self.expected_action_scale, self.expected_action_scale, space.shape)
        return space

    def _normalize_maps(self, space: Box) -> bool:
        return self.normalize and self.action_scaling == "original" and space.is_bounded()

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = super().idle_flags(spaces)
        if self.exploration == "none" or not self._normalize_maps(spaces.action_space):
            idle["noise_bounds"] = "unless garage's own --normalize maps noisy actions"
        return idle | {
            name: f"with --exploration={self.exploration}"
            for kind, names in _NOISE_FLAGS.items()
            if kind != self.exploration
            for name in names
        }


@dataclasses.dataclass(frozen=True, kw_only=True)
class Td3Settings(DdpgSettings):
    num_critics = 2
    original_forms: ClassVar[Mapping[str, object]] = {
        **DdpgSettings.original_forms,
        "delay_by": "cycle",
        "start_critics": "equal",
        # garage ignores these.
        **{"policy_weight_decay": 0.0, "qf_weight_decay": 0.0},
        **{"clip_return": math.inf, "clip_pos_returns": False},
    }

    exploration: str = setting("gaussian", _NOISE, choices=list(_NOISE_FLAGS))
    exploration_policy_sigma: float = setting(0.2, "The noise on the target's action.", low=0)
    exploration_policy_clip: float = setting(0.5, "Clips that noise.", low=0)
    actor_update_period: int = setting(
        2, "The delay of the actor and the targets.", low=1, high=10**9
    )
    delay_by: str = setting(
        "step",
        "Count that delay in cycles, as garage does, or in gradient steps, as the paper does.",
        choices=("cycle", "step"),
    )
    start_critics: str = setting(
        "distinct",
        "The two critics start equal, as in garage, or distinct, as in the paper.",
        choices=("equal", "distinct"),
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class DqnSettings(OffPolicySettings):
    action_space_class = Discrete
    original_forms: ClassVar[Mapping[str, object]] = {
        **OffPolicySettings.original_forms,
        "loss": "broadcast",
        "reward_scale": 1.0,
    }

    env: str = setting("CartPole-v1", ENV_HELP)
    qf: DiscreteQSettings = dataclasses.field(default_factory=DiscreteQSettings)

    # Learning
    discount: float = setting(1.0, "The discount.", low=0, high=1)
    target_network_update_freq: int = setting(5, "Cycles between copies to the target.", low=1)
    double_q: bool = setting(False, "Let the network choose the action that its target values.")
    grad_norm_clipping: float | None = setting(
        None, "Limits the norm of each variable's gradient.", low=1e-12
    )
    loss: str = setting(
        "per_sample",
        "garage's broadcast pairs each value with all of a batch's rewards, and never learns.",
        choices=("per_sample", "broadcast"),
    )

    # Exploration
    exploration: str = setting(
        "epsilon_greedy", "Random actions, or none.", choices=("epsilon_greedy", "none")
    )
    max_epsilon: float = setting(1.0, "Their share at the start.", low=0, high=1)
    min_epsilon: float = setting(0.02, "Their share after its decay.", low=0, high=1)
    decay_ratio: float = setting(0.1, "The share of the horizon that the decay takes.", low=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        qf = self.qf
        if qf.filters and len(qf.filters) != 3 * len(qf.strides):
            raise UserError(
                "--qf.filters and --qf.strides do not match; give each convolution its channels, "
                "height and width in the first, and one stride in the second."
            )
        if len(qf.pool_shapes) != 2 or len(qf.pool_strides) != 2:
            raise UserError("--qf.pool_shapes and --qf.pool_strides take a pair; write it as 2,2.")

    def decays(self) -> bool:
        return self.exploration != "none" and self.max_epsilon != self.min_epsilon

    def count_weights(self, spaces: Spaces) -> dict[str, int]:
        qf, seen = self.qf, spaces.observation_space
        inputs, sizes, kernels = flat_size(seen), qf.hidden_sizes or (32, 32), 0
        if qf.filters and is_picture(seen):
            channels, sizes = qf.filters[::3], qf.hidden_sizes or (256,)
            pooled = math.prod(qf.pool_strides) ** len(qf.strides) if qf.max_pooling else 1
            cells = math.prod(picture_sides(seen)) // (math.prod(qf.strides) ** 2 * pooled)
            inputs = channels[-1] * max(cells, 1)
            kernels = sum(
                math.prod(qf.filters[i : i + 3]) * qf.filters[i - 3]
                for i in range(3, len(qf.filters), 3)
            )
        head = dense_weights(inputs, *sizes, flat_size(spaces.action_space))
        return {"--qf.hidden_sizes": (1 + qf.dueling) * head, "--qf.filters": kernels}

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = super().idle_flags(spaces)
        if self.exploration == "none":
            idle |= dict.fromkeys(("max_epsilon", "min_epsilon"), "with --exploration=none")
        if not self.qf.max_pooling:
            idle |= dict.fromkeys(_POOL_FLAGS, "without --qf.max_pooling")
        if not self.qf.filters:
            idle |= dict.fromkeys(_CONVOLUTION_FLAGS, "without convolutions")
        elif not is_picture(spaces.observation_space):
            idle |= dict.fromkeys(("qf.filters", *_CONVOLUTION_FLAGS), "on vectors")
        return idle
