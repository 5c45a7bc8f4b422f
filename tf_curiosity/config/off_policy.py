"""The settings that the off-policy algorithms share, under garage's names and defaults."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from gymnasium.spaces import Box

from tf_curiosity.config.bonuses import AddedBonusSettings
from tf_curiosity.config.garage import GarageSettings
from tf_curiosity.config.settings import setting
from tf_curiosity.envs.spaces import Spaces, observation_dtype, summarise
from tf_curiosity.errors import UserError

_MAX_BATCHED = 10**8  # transitions of one cycle's batches


@dataclasses.dataclass(frozen=True, kw_only=True)
class OffPolicySettings(GarageSettings, AddedBonusSettings):
    retired: ClassVar[Mapping[str, str]] = {
        **GarageSettings.retired,
        **dict.fromkeys(("policy_optimizer", "qf_optimizer"), "it is always Adam; leave it out."),
    }
    action_space_class: ClassVar[Any]

    # Schedule
    steps_per_epoch: int = setting(20, "Cycles in an epoch.", low=1, high=10**6)
    batch_size: int = setting(100, "The least agent steps of a cycle.", low=1, high=10**7)
    n_train_steps: int = setting(50, "Gradient steps of a cycle.", low=1, high=10**6)
    evaluation_episodes: int = setting(100, "Episodes without noise an epoch.", low=0, high=10**5)
    max_episode_length_eval: int = setting(1000, "Cuts those episodes short.", low=1)

    # Replay
    capacity_in_transitions: int = setting(10**6, "The replay's size.", low=1, high=10**9)
    min_buffer_size: int = setting(10_000, "Transitions before the first gradient step.", low=0)
    buffer_batch_size: int = setting(64, "Transitions of a gradient step.", low=1, high=65536)

    # Learning
    qf_lr: float = setting(1e-3, "Adam's learning rate for the Q-function.", low=0)
    total_timesteps: int | None = setting(
        None, "The horizon of the exploration's decay. Without it, the run's length.", low=0
    )
    decay_ratio: float = setting(1.0, "The share of that horizon that the decay takes.", low=0)

    jit_compile: bool = setting(True, "Compile with XLA, except for pictures on a CPU.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.total_timesteps is None:  # Once stored, it outlasts a change of the run's length.
            vars(self).update(total_timesteps=self._planned_steps)

        if self.capacity_in_transitions < max(self.min_buffer_size, self.n_envs):
            flag = "min_buffer_size" if self.min_buffer_size > self.n_envs else "n_envs"
            raise UserError(
                f"--capacity_in_transitions={self.capacity_in_transitions} cannot hold "
                f"--{flag}={getattr(self, flag)} transitions; raise the first or lower the second."
            )
        if self.n_train_steps * self.buffer_batch_size > _MAX_BATCHED:
            raise UserError(
                f"--n_train_steps times --buffer_batch_size is over {_MAX_BATCHED:,}; lower one."
            )

    @property
    def _planned_steps(self) -> int:
        return self.num_timesteps or self.n_epochs * self.steps_per_epoch * self.batch_size

    @property
    def env_steps_per_cycle(self) -> int:
        return self.n_envs * math.ceil(self.batch_size / self.n_envs)

    @property
    def total_steps(self) -> int:
        per_epoch = self.steps_per_epoch * self.env_steps_per_cycle
        return per_epoch * (-(-self.num_timesteps // per_epoch) or self.n_epochs)

    @property
    def decay_steps(self) -> int:
        return int((self.total_timesteps or 0) * self.decay_ratio)

    def decays(self) -> bool:
        """Whether the exploration follows a schedule."""
        raise NotImplementedError

    def with_epochs(self, n_epochs: int) -> Self:
        steps = n_epochs * self.steps_per_epoch * self.env_steps_per_cycle
        return dataclasses.replace(self, num_timesteps=steps)

    def check_fit(self, spaces: Spaces, available_bytes: int) -> None:
        seen, names = spaces.observation_space, summarise(spaces)
        if not isinstance(spaces.action_space, self.action_space_class):
            other = "dqn" if self.action_space_class is Box else "ddpg or td3"
            raise UserError(
                f"--env={self.env!r} has actions in {names['actions']}; choose one with a "
                f"{self.action_space_class.__name__}, or train {other}."
            )
        super().check_fit(spaces, available_bytes)
        size = math.prod(seen.shape) * observation_dtype(seen).itemsize
        observations = 1.2 * size / seen.shape[-1] if self.plays_atari else 2 * size
        each = observations + 4 * (math.prod(spaces.action_space.shape) + 2)
        if (needed := each * self.capacity_in_transitions) > available_bytes:
            raise UserError(
                f"--capacity_in_transitions={self.capacity_in_transitions} needs "
                f"{needed / 1e9:,.1f} GB, but this machine has {available_bytes / 1e9:,.1f} GB; "
                "lower it."
            )

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = super().idle_flags(spaces)
        if not self.evaluation_episodes:
            idle["max_episode_length_eval"] = "where no episode is evaluated"
        if not self.decays():
            horizon = ["total_timesteps"] if self.total_timesteps != self._planned_steps else []
            idle |= dict.fromkeys(["decay_ratio", *horizon], "where the exploration does not decay")
        return idle

    def warnings(self, spaces: Spaces) -> list[str]:
        warnings = []
        if self.total_steps < self.min_buffer_size:
            warnings.append(
                f"the run ends before its first gradient step, at step {self.min_buffer_size:,}."
            )
        if self.decays() and self.num_timesteps > (self.total_timesteps or 0):
            warnings.append(
                f"the exploration keeps its horizon of {self.total_timesteps:,} steps, and stays "
                "at its minimum from then on."
            )
        return super().warnings(spaces) + warnings
