"""An algorithm that a script hands its networks to. Its other keywords are the flags."""

from collections.abc import Mapping
from typing import Any, ClassVar

import keras
import tensorflow as tf

from tf_curiosity.algorithms import find_algorithm
from tf_curiosity.algorithms.garage.settings import NONLINEARITIES
from tf_curiosity.config.flags import Flags, from_keywords
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.garage.parts import Part, flags_of
from tf_curiosity.optimizers.kinds import OPTIMIZERS
from tf_curiosity.training.agent import Agent

SCRIPT_NETWORKS: Mapping[str, object] = {"script_networks": True}
_NONLINEARITY_NAMES = {
    **{name: name for name in NONLINEARITIES},
    **{keras.activations.get(name): name for name in NONLINEARITIES},
    **{getattr(tf.nn, name): name for name in NONLINEARITIES if name != "linear"},
    None: "linear",
}


class Algo(Part):
    _name: ClassVar[str]  # the ALGO that it trains as

    def _settings(self, flags: dict[str, object]) -> Any:
        assignments = from_keywords(flags_of(self) | flags)
        return Flags(find_algorithm(self._name).settings_class).parse(assignments)

    def _build_agent(self, settings: Any, spaces: Spaces) -> Agent:
        raise NotImplementedError


def as_flag_values(part: Any) -> dict[str, str] | None:
    """None if no flags can describe the network or baseline. Initialisers do not count."""
    if not (type(part).__module__.startswith("tf_curiosity.") and hasattr(part, "options")):
        return None
    values = {}
    for name, value in part.options.items():
        if name.endswith("nonlinearity") and (value := _NONLINEARITY_NAMES.get(value)) is None:
            return None
        if isinstance(value, type):  # a baseline's optimizer
            if value not in OPTIMIZERS.values():
                return None
            value = value.__name__
        value = 0 if name == "min_std" and value is None else value
        if value is not None and not name.endswith(("_init", "layer_normalization")):
            values[name] = ",".join(map(str, tf.nest.flatten(value)))
    return values


def describe(parts: Mapping[str, Any]) -> Mapping[str, object]:
    """Flags with which the commands can build these parts again, by their roles."""
    flags: dict[str, object] = {}
    for role, part in parts.items():
        if (options := as_flag_values(part)) is None:
            return SCRIPT_NETWORKS
        flags |= {f"{role}.{name}": value for name, value in options.items()}
    return flags
