"""An algorithm that a script hands its networks to. Its other keywords are the flags."""

import random
from collections.abc import Mapping
from typing import Any, ClassVar

import keras
import tensorflow as tf

from tf_curiosity.algorithms import find_algorithm
from tf_curiosity.algorithms.garage.settings import NONLINEARITIES
from tf_curiosity.config.flags import Flags, from_keywords
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError
from tf_curiosity.execution.graphs import computation
from tf_curiosity.garage.parts import Part, flags_of
from tf_curiosity.optimizers.kinds import OPTIMIZERS
from tf_curiosity.policies.deterministic import ContinuousMLPPolicy
from tf_curiosity.policies.stochastic import GaussianMLPEncoder, StochasticPolicy
from tf_curiosity.training.agent import Agent
from tf_curiosity.value_functions.baseline import Baseline
from tf_curiosity.value_functions.q_functions import ContinuousMLPQFunction, DiscreteQFunction

# Those whose `options` are flags.
_DESCRIBED = (
    ContinuousMLPPolicy,
    ContinuousMLPQFunction,
    DiscreteQFunction,
    StochasticPolicy,
    GaussianMLPEncoder,
    Baseline,
)
_NONLINEARITY_NAMES = {
    **{name: name for name in NONLINEARITIES},
    **{keras.activations.get(name): name for name in NONLINEARITIES},
    **{getattr(tf.nn, name): name for name in NONLINEARITIES if name != "linear"},
    None: "linear",
}


class Algo(Part):
    _name: ClassVar[str]  # the ALGO that it trains as

    def _settings(self, flags: dict[str, object]) -> Any:
        """They describe each part that the commands can build again, and say if any is left."""

        def parse(of_parts: dict[str, object]) -> Any:
            assignments = from_keywords(of_parts | flags_of(self) | flags)
            return Flags(find_algorithm(self._name).settings_class).parse(assignments)

        parts = self._parts()
        settings = parse(self._describe(parts))
        state = random.getstate()  # Keras draws from it for each layer, and the script may go on.
        try:
            rebuilt = self._rebuilt_roles(settings, settings.environment().spaces())
        except UserError:  # Where that is a mistake, training reports it.
            rebuilt = set()
        random.setstate(state)
        if rebuilt == parts.keys():
            return settings
        return parse(self._describe({k: parts[k] for k in rebuilt}) | {"script_networks": True})

    def _describe(self, parts: Mapping[str, Any]) -> dict[str, object]:
        return {
            f"{role}.{name}": value
            for role, part in parts.items()
            for name, value in (as_flag_values(part) or {}).items()
        }

    def _parts(self) -> dict[str, Any]:
        """The networks and any baseline, by the roles that start their flags."""
        raise NotImplementedError

    def _rebuilt_roles(self, settings: Any, spaces: Spaces) -> set[str]:
        """Those for which the settings build a part that computes the same as the script's."""
        raise NotImplementedError

    def _build_agent(self, settings: Any, spaces: Spaces) -> Agent:
        raise NotImplementedError


def is_rebuilt(network: keras.Model, twin: keras.Model, *inputs: Any) -> bool:
    """Whether `twin`, which flags have built, computes on such inputs what `network` does."""
    if as_flag_values(network) is None:
        return False
    try:
        return computation(network, *inputs) == computation(twin, *inputs)
    except Exception:  # It is for other inputs, which the checks before training put into words.
        return False


def as_flag_values(part: Any) -> dict[str, str] | None:
    """The options of a network or baseline, or None if flags cannot hold them.

    Initialisers do not count.
    """
    if not isinstance(part, _DESCRIBED):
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
