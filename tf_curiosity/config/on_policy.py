"""The settings that the algorithms of the on-policy loop share."""

import dataclasses
import math
from typing import Any, ClassVar

from tf_curiosity.config.bonuses import BonusSettings
from tf_curiosity.config.settings import setting
from tf_curiosity.config.training import TrainSettings
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError
from tf_curiosity.process.machine import has_bfloat16

_BYTES_OF_FEATURES = 512 * 4
_STEPS_OF_OVERHEAD = 100  # An emulator and its frames in a warm-up weigh about this many steps.


@dataclasses.dataclass(frozen=True, kw_only=True)
class RolloutSettings(TrainSettings):
    rollout_flags: ClassVar[tuple[str, str]]  # the flags for environments, and for steps of each

    @property
    def rollout_shape(self) -> tuple[int, int]:
        return getattr(self, self.rollout_flags[0]), getattr(self, self.rollout_flags[1])

    def bytes_of_features(self, spaces: Spaces) -> int:
        """Those kept for each step of a rollout."""
        return _BYTES_OF_FEATURES

    def check_fit(self, spaces: Spaces, available_bytes: int) -> None:
        envs, steps = self.rollout_shape
        space = spaces.observation_space
        per_step = 2 * math.prod(space.shape) * space.dtype.itemsize + self.bytes_of_features(
            spaces
        )
        needed = envs * (steps + _STEPS_OF_OVERHEAD) * per_step
        if needed > available_bytes:
            raise UserError(
                f"--{self.rollout_flags[0]}={envs} with --{self.rollout_flags[1]}={steps} needs "
                f"{needed / 1e9:,.0f} GB, but this machine has {available_bytes / 1e9:,.0f} GB; "
                "lower one of them."
            )


@dataclasses.dataclass(frozen=True, kw_only=True)
class OnPolicySettings(RolloutSettings, BonusSettings):
    """Of an algorithm with a bonus of its own, which --bonus replaces."""

    scales = takes_multi_actions = True

    bonus_sees: str = setting(
        "final",
        "After an episode's last action, a newer bonus or one of your own sees its final "
        "observation, or as the originals' do the next episode's first.",
        choices=("final", "next_start"),
    )
    precision: str = setting(
        "float32",
        "That of the large products in gradient steps. Weights, rewards and losses stay float32.",
        choices=("float32", "bfloat16"),
    )

    def action_options(self) -> dict[str, Any]:
        return {"scaled": "huge" if self.action_scaling == "auto" else "none"}

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = {} if self.bonus else {"bonus_sees": "without --bonus"}
        return super().idle_flags(spaces) | idle

    def idle_with_own_bonus(self, *names: str) -> dict[str, str]:
        return dict.fromkeys(
            names if self.bonus else (), "with --bonus, whose options are in --bonus_kwargs"
        )

    def warnings(self, spaces: Spaces) -> list[str]:
        in_vain = self.precision == "bfloat16" and not has_bfloat16()
        slower = ["this processor has no bfloat16, so --precision=bfloat16 is slower than float32."]
        return super().warnings(spaces) + (slower if in_vain else [])
