"""The options of garage's optimizers, under the names and defaults of their arguments."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from tf_curiosity.config.flags import Flags, from_keywords
from tf_curiosity.config.settings import Settings, setting
from tf_curiosity.errors import UserError

_MOST = 10**9
BASE_EPS = 0.01  # garage's 1e-8 is lost in float32's rounding.


@dataclasses.dataclass(frozen=True, kw_only=True)
class FirstOrderOptions:
    learning_rate: float = setting(1e-3, "First order: Adam's learning rate.", low=0)
    max_optimization_epochs: int = setting(1000, "First order: passes over the rows.", low=0)
    tolerance: float = setting(1e-6, "First order: stop once a pass moves the loss less.", low=0)
    batch_size: int = setting(
        32, "First order: rows of a step; 0 for all.", low=0, high=_MOST, none=0
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class LbfgsOptions:
    max_opt_itr: int = setting(20, "L-BFGS: its iterations.", low=1, high=_MOST)


@dataclasses.dataclass(frozen=True, kw_only=True)
class PenaltyOptions(LbfgsOptions):
    initial_penalty: float = setting(1.0, "Penalty: the constraint's first weight.", low=0)
    min_penalty: float = setting(1e-2, "Penalty: its least weight.", low=0)
    max_penalty: float = setting(1e6, "Penalty: its greatest weight.", low=0)
    increase_penalty_factor: float = setting(2.0, "Penalty: raises the weight.", low=1)
    decrease_penalty_factor: float = setting(0.5, "Penalty: lowers it.", low=0, high=1)
    max_penalty_itr: int = setting(10, "Penalty: the most weights that a call tries.", low=1)
    adapt_penalty: bool = setting(True, "Penalty: try other weights than the first.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class ConjugateGradientOptions:
    cg_iters: int = setting(10, "Conjugate gradient: its iterations.", low=1)
    reg_coeff: float = setting(1e-5, "Conjugate gradient: added to the Hessian's diagonal.", low=0)
    subsample_factor: float = setting(
        1.0, "Conjugate gradient: the share of rows for the Hessian.", low=1e-9, high=1
    )
    backtrack_ratio: float = setting(0.8, "Conjugate gradient: shortens a step.", low=0, high=1)
    max_backtracks: int = setting(15, "Conjugate gradient: the most steps to try.", low=1)
    accept_violation: bool = setting(False, "Conjugate gradient: keep the last step, even if bad.")
    num_slices: int = setting(1, "Conjugate gradient: blocks of rows to evaluate apart.", low=1)
    hvp_approach: str = setting(
        "PearlmutterHVP",
        "Conjugate gradient: exact products with the Hessian, or finite differences.",
        choices=("PearlmutterHVP", "FiniteDifferenceHVP"),
    )
    base_eps: float = setting(
        1e-8,
        f"FiniteDifferenceHVP: its step times |θ|. Without it or --legacy, {BASE_EPS}.",
        low=1e-30,
    )
    symmetric: bool = setting(True, "FiniteDifferenceHVP: step both ways.")


@dataclasses.dataclass(frozen=True)
class FiniteDifferenceHVP:
    """As an `hvp_approach`, it stands for its own name and these two options."""

    base_eps: float = BASE_EPS
    symmetric: bool = ConjugateGradientOptions.symmetric


OPTIONS: dict[str, Any] = {
    "FirstOrderOptimizer": FirstOrderOptions,
    "LBFGSOptimizer": LbfgsOptions,
    "PenaltyLBFGSOptimizer": PenaltyOptions,
    "ConjugateGradientOptimizer": ConjugateGradientOptions,
}
CONSTRAINED = "PenaltyLBFGSOptimizer", "ConjugateGradientOptimizer"


@dataclasses.dataclass(frozen=True, kw_only=True)
class OptimizerSettings(ConjugateGradientOptions, PenaltyOptions, FirstOrderOptions):
    kind: str | None = setting(
        None,
        "Its class; `.kind` may be left off. Without it, garage's choice.",
        choices=list(OPTIONS),
    )

    def options(self, kind: str) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in dataclasses.fields(OPTIONS[kind])}

    def idle_options(self) -> dict[str, str]:
        """Those of its own kind that its other options leave unread, with the reason."""
        idle: dict[str, str] = {}
        if self.hvp_approach != "FiniteDifferenceHVP":
            idle |= dict.fromkeys(("base_eps", "symmetric"), "with exact Hessian products")
        if not self.adapt_penalty:
            names = "min_penalty", "max_penalty", "max_penalty_itr"
            factors = "increase_penalty_factor", "decrease_penalty_factor"
            idle |= dict.fromkeys(names + factors, "on a penalty that is not adapted")
        return idle

    def check(self, flag: str, kind: str, has_constraint: bool) -> None:
        """Refuse what garage's class `kind` would fail on."""
        if kind in CONSTRAINED and not has_constraint:
            raise UserError(
                f"--{flag}={kind} needs a constraint, and this loss has none; give "
                "FirstOrderOptimizer or LBFGSOptimizer."
            )
        for field in dataclasses.fields(self):
            unread = field.name not in (*self.options(kind), "kind")
            if unread and getattr(self, field.name) != field.default:
                raise UserError(
                    f"--{flag}.{field.name} is no option of {kind}; leave it out, or choose "
                    f"another --{flag}."
                )


def parse_options(kind: str, arguments: Mapping[str, Any]) -> Any:
    """A constructor's arguments go the way of flags, so both get the same checks."""
    bases = OPTIONS[kind], Settings
    checked: Any = dataclasses.make_dataclass(kind, [], bases=bases, frozen=True, kw_only=True)
    options = plain_options(arguments)
    if options.get("hvp_approach") == "FiniteDifferenceHVP":
        options.setdefault("base_eps", BASE_EPS)
    return Flags(checked).parse(from_keywords(options))


def plain_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """An optimizer's arguments in garage, as values that flags can hold."""
    options = dict(arguments)
    if options.get("batch_size", 0) is None:
        options["batch_size"] = 0
    if isinstance(approach := options.get("hvp_approach"), FiniteDifferenceHVP):
        options |= dataclasses.asdict(approach) | {"hvp_approach": "FiniteDifferenceHVP"}
    return {name: value for name, value in options.items() if value is not None}
