"""The settings that name a bonus, and those that add it to a learner that has none of its own."""

import dataclasses
import itertools
import re
from typing import Any

from tf_curiosity.config.settings import json_object, setting
from tf_curiosity.config.training import TrainSettings
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError

# Each name's module in `bonuses`, and its class.
BUILT_IN = {
    "rnd": ("distillation", "RndBonus"),
    "rnd_dynamics": ("distillation", "RndDynamicsBonus"),
    "curiosity": ("curiosity", "CuriosityBonus"),
    "counts": ("counts", "CountsBonus"),
    "icm": ("icm", "IcmBonus"),
    "disagreement": ("disagreement", "DisagreementBonus"),
    "ride": ("ride", "RideBonus"),
    "noveld": ("noveld", "NoveldBonus"),
    "e3b": ("e3b", "E3bBonus"),
    "e3b_rnd": ("e3b_rnd", "E3bRndBonus"),
    "ngu": ("ngu", "NguBonus"),
    "re3": ("re3", "Re3Bonus"),
    "drnd": ("drnd", "DrndBonus"),
}
SCALINGS = "discounted_std", "std", "standardised", "min_max", "none"
_MAX_PARTS = 16
_IN_A_MODULE = re.compile(r"[^:]+:\w+")


@dataclasses.dataclass(frozen=True, kw_only=True)
class BonusSettings(TrainSettings):
    bonus: str = setting(
        "",
        f"{', '.join(BUILT_IN)}, or a subclass of tf_curiosity.Bonus as module:Class. Join several "
        "with + and *.",
    )
    bonus_kwargs: str = setting(
        "", "A JSON object of its arguments; for several, one such object under each one's name."
    )
    encoder: str = setting(
        "", "As module:function, what makes the Keras layer through which observations are read."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        names = [name for term in self.bonus_terms() for name in term]
        if len(names) > _MAX_PARTS or not all(
            k in BUILT_IN or _IN_A_MODULE.fullmatch(k) for k in names
        ):
            raise UserError(
                f"--bonus={self.bonus[:200]!r} is not valid; write {', '.join(BUILT_IN)} or "
                f"module:Class, or up to {_MAX_PARTS} of those with + or * between them."
            )
        if len(set(map(_bare, names))) < len(names):
            raise UserError(f"--bonus={self.bonus!r} has a name twice; subclass it for the second.")
        kwargs = json_object("bonus_kwargs", self.bonus_kwargs)
        by_name = all(k in map(_bare, names) and isinstance(x, dict) for k, x in kwargs.items())
        if len(names) > 1 and not by_name:
            example = f'{{"{_bare(names[0])}": {{...}}}}'
            raise UserError(f"--bonus_kwargs is for several bonuses; write it like '{example}'.")
        if self.encoder and not _IN_A_MODULE.fullmatch(self.encoder):
            raise UserError(f"--encoder={self.encoder!r} is not valid; write module:function.")

    def is_quicker_on_a_cpu(self, spaces: Spaces) -> bool:
        return not (self.bonus or self.encoder) and super().is_quicker_on_a_cpu(spaces)

    def policy_takes_encoder(self) -> bool:
        return False

    def bonus_terms(self) -> list[list[str]]:
        """The names in --bonus, as a sum of products."""
        terms = self.bonus.split("+") if self.bonus else []
        return [[name.strip() for name in term.split("*")] for term in terms]

    def named_code(self) -> list[str]:
        return [*super().named_code(), self.encoder, *itertools.chain(*self.bonus_terms())]

    def options_of(self, name: str) -> dict[str, Any]:
        kwargs = json_object("bonus_kwargs", self.bonus_kwargs)
        return kwargs if self.bonus_terms() == [[name]] else kwargs.get(_bare(name), {})

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = {} if self.bonus else {"bonus_kwargs": "without --bonus"}
        return super().idle_flags(spaces) | idle


def _bare(name: str) -> str:
    return name.rpartition(":")[2]


@dataclasses.dataclass(frozen=True, kw_only=True)
class AddedBonusSettings(BonusSettings):
    """The bonus has its own optimiser and draws, so a weight of 0 leaves the run as it was."""

    int_coeff: float = setting(1.0, "The weight of the scaled bonus beside the task's reward.")
    bonus_scaling: str = setting(
        "discounted_std",
        "Divide the bonus by the running deviation of its discounted sum, or by its own; "
        "standardise it by the recent batches; or map each batch to [0, 1].",
        choices=SCALINGS,
    )
    bonus_lr: float = setting(1e-4, "Adam's learning rate for the bonus.", low=0)
    bonus_epochs: int = setting(
        1, "The bonus's passes over each batch of new steps.", low=0, high=1000
    )
    bonus_batch_size: int = setting(256, "The most steps in one of its minibatches.", low=1)

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        of_optimizer = "bonus_lr", "bonus_epochs", "bonus_batch_size"
        names = () if self.bonus else ("encoder", "int_coeff", "bonus_scaling", *of_optimizer)
        return super().idle_flags(spaces) | dict.fromkeys(names, "without --bonus")
