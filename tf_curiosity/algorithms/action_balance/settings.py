"""Action balance's settings, under the names and defaults of the original's `run_atari.py`."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

from gymnasium.spaces import Discrete

from tf_curiosity.algorithms.rnd import settings as rnd
from tf_curiosity.config.settings import setting
from tf_curiosity.config.training import MAX_STEPS, NUM_TIMESTEPS_HELP
from tf_curiosity.envs.spaces import Spaces, is_picture, summarise
from tf_curiosity.errors import UserError


@dataclasses.dataclass(frozen=True, kw_only=True)
class ActionBalanceSettings(rnd.DistillationSettings):
    aliases: ClassVar[Mapping[str, str]] = {
        **rnd.DistillationSettings.aliases,
        "abc": "action_balance_coef",
        "num_minibatches": "nminibatches",
    }
    original_forms: ClassVar[Mapping[str, object]] = {
        **rnd.DistillationSettings.original_forms,
        "ob_stats": "frozen",
        "trained_actions": "all",
    }

    num_timesteps: int = setting(42_000_000, NUM_TIMESTEPS_HELP, low=1, high=MAX_STEPS)
    policy: str = setting("cnn", rnd.POLICY_HELP, choices=rnd.POLICIES)
    gamma_ext: float = setting(0.999, rnd.GAMMA_EXT_HELP, low=0, high=1)
    proportion_of_exp_used_for_predictor_update: float = setting(
        0.25, rnd.PROPORTION_HELP, low=0, high=1
    )

    action_balance_coef: float | None = setting(
        None, "The weight of each action's bonus in its logit, or none. Without it or --legacy, 1."
    )
    array_action: bool = setting(True, "Also show that bonus's target the action as a channel.")
    ob_stats: str = setting(
        "running",
        "The observation statistics stay the warm-up's, as in the original, or run on, as in RND.",
        choices=("frozen", "running"),
    )
    trained_actions: str = setting(
        "taken",
        "That bonus trains on every action, as in the original, or on the one taken, as in the "
        "paper.",
        choices=("all", "taken"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bonus:
            raise UserError(
                "action_balance builds on RND's bonus; leave --bonus out, or train rnd."
            )

    def bytes_of_features(self, spaces: Spaces) -> int:
        actions = 0 if self.action_balance_coef is None else int(spaces.action_space.n)
        return super().bytes_of_features(spaces) * (1 + 2 * actions)

    def check_fit(self, spaces: Spaces, available_bytes: int) -> None:
        if not isinstance(spaces.action_space, Discrete):
            raise UserError(
                f"--env={self.env!r} has actions in {summarise(spaces)['actions']}, but each "
                "action needs a logit; choose one with a Discrete, or train rnd."
            )
        super().check_fit(spaces, available_bytes)

    @classmethod
    def corrected_defaults(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """The original's leaves the method off."""
        return {"action_balance_coef": 1.0}

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = super().idle_flags(spaces)
        if not is_picture(spaces.observation_space):
            idle["array_action"] = "on vectors"
        if self.action_balance_coef is None:
            idle |= dict.fromkeys(("array_action", "trained_actions"), "without the action bonus")
        return idle
