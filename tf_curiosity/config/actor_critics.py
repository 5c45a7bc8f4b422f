"""The settings that ppo2 and the PyTorch actor-critics share."""

import dataclasses
import math
from collections.abc import Mapping

from tf_curiosity.config.bonuses import AddedBonusSettings
from tf_curiosity.config.on_policy import RolloutSettings
from tf_curiosity.config.settings import setting
from tf_curiosity.config.training import MAX_STEPS
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError

STEPS_HELP = "Agent steps over all environments, rounded down to whole updates."
ATARI_STEPS = 100_000  # the old gym's limit of 400,000 frames


@dataclasses.dataclass(frozen=True, kw_only=True)
class ActorCriticBase(RolloutSettings, AddedBonusSettings):
    """A flag whose default is None takes one that depends on the others."""

    free_to_change = RolloutSettings.free_to_change | {"env_workers"}

    gamma: float = setting(0.99, "The discount.", low=0, high=1)
    schedule_timesteps: int = setting(
        None,
        "The horizon of any linear decay. Without it, the run's length.",
        low=1,
        high=MAX_STEPS,
    )
    env_workers: bool = setting(
        None,
        "Step the environments in worker processes. Without it, only those with pixels.",
    )

    def __post_init__(self) -> None:
        self._fill({"schedule_timesteps": self.num_timesteps})  # It outlasts a change of that.
        super().__post_init__()
        if self.decays() and self.updates > self.scheduled_updates:
            raise UserError(
                f"--num_timesteps={self.num_timesteps} lies beyond --schedule_timesteps="
                f"{self.schedule_timesteps}, where a decay has reached 0; give fewer, or start a "
                "new run with a larger --schedule_timesteps."
            )

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = super().idle_flags(spaces)
        if not self.decays() and self.schedule_timesteps != self.num_timesteps:
            idle["schedule_timesteps"] = "where nothing decays"
        return idle

    def warnings(self, spaces: Spaces) -> list[str]:
        early = [f"the run ends before its decay does, at step {self.schedule_timesteps:,}."]
        ends_early = self.decays() and self.updates < self.scheduled_updates
        return super().warnings(spaces) + (early if ends_early else [])

    def _fill(self, defaults: Mapping[str, object]) -> None:
        vars(self).update({k: v for k, v in defaults.items() if getattr(self, k) is None})

    def decays(self) -> bool:
        raise NotImplementedError

    @property
    def steps_per_update(self) -> int:
        return math.prod(self.rollout_shape)

    @property
    def scheduled_updates(self) -> int:
        return max(self.schedule_timesteps // self.steps_per_update, 1)

    @property
    def updates(self) -> int:
        if self.num_timesteps == self.schedule_timesteps:
            return self.scheduled_updates
        return max(self.num_timesteps // self.steps_per_update, 1)

    @property
    def total_steps(self) -> int:
        return self.updates * self.steps_per_update
