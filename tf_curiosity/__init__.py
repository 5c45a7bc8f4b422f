"""Curiosity-driven reinforcement learning in TensorFlow 2, with the originals' numbers.

The names below, and those of `tf_curiosity.garage` and `tf_curiosity.baselines`, are the public
interface. Every other module inside the package is free to change.
"""

from tf_curiosity.process import import_path  # isort: skip

# Before anything else is imported: `python -m` searches the current folder first.
import_path.forget_run_folders()

import importlib
from typing import TYPE_CHECKING, Any

from tf_curiosity.api import (
    compare,
    evaluate,
    export,
    import_weights,
    load_policy,
    make_env,
    plot,
    resume,
    sweep,
    train,
)
from tf_curiosity.config.bonuses import BUILT_IN
from tf_curiosity.errors import RunError, UserError
from tf_curiosity.runs.run import Run
from tf_curiosity.serving.evaluation import Evaluation
from tf_curiosity.studies.comparison import Comparison
from tf_curiosity.version import __version__

if TYPE_CHECKING:
    from tf_curiosity.bonuses.bonus import Bonus
    from tf_curiosity.bonuses.counts import CountsBonus
    from tf_curiosity.bonuses.curiosity import CuriosityBonus
    from tf_curiosity.bonuses.disagreement import DisagreementBonus
    from tf_curiosity.bonuses.distillation import RndBonus, RndDynamicsBonus
    from tf_curiosity.bonuses.drnd import DrndBonus
    from tf_curiosity.bonuses.e3b import E3bBonus
    from tf_curiosity.bonuses.e3b_rnd import E3bRndBonus
    from tf_curiosity.bonuses.icm import IcmBonus
    from tf_curiosity.bonuses.ngu import NguBonus
    from tf_curiosity.bonuses.noveld import NoveldBonus
    from tf_curiosity.bonuses.re3 import Re3Bonus
    from tf_curiosity.bonuses.ride import RideBonus
    from tf_curiosity.serving.policy import Policy
    from tf_curiosity.training.standalone import BonusTrainer

# These need TensorFlow, so they are imported at their first use.
_MODULES = {
    "Bonus": "bonuses.bonus",
    "BonusTrainer": "training.standalone",
    "Policy": "serving.policy",
    **{name: f"bonuses.{module}" for module, name in BUILT_IN.values()},
}

__all__ = [
    "Bonus",
    "BonusTrainer",
    "Comparison",
    "CountsBonus",
    "CuriosityBonus",
    "DisagreementBonus",
    "DrndBonus",
    "E3bBonus",
    "E3bRndBonus",
    "Evaluation",
    "IcmBonus",
    "NguBonus",
    "NoveldBonus",
    "Policy",
    "Re3Bonus",
    "RideBonus",
    "RndBonus",
    "RndDynamicsBonus",
    "Run",
    "RunError",
    "UserError",
    "__version__",
    "compare",
    "evaluate",
    "export",
    "import_weights",
    "load_policy",
    "make_env",
    "plot",
    "resume",
    "sweep",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
