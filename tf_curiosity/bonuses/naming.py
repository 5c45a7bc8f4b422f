"""From what --bonus, --bonus_kwargs and --encoder name, to a bonus."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import keras

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.bonuses.combined import Combined
from tf_curiosity.bonuses.curiosity import CuriosityBonus
from tf_curiosity.bonuses.distillation import RndBonus, RndDynamicsBonus
from tf_curiosity.bonuses.try_out import blamed_on, try_out
from tf_curiosity.config.bonuses import BUILT_IN, BonusSettings
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError
from tf_curiosity.networks.layers import Encoder
from tf_curiosity.process.user_code import import_named

_CLASSES = dict(zip(BUILT_IN, (RndBonus, RndDynamicsBonus, CuriosityBonus), strict=True))


def build_named_bonus(settings: BonusSettings, spaces: Spaces, seed: int) -> Bonus:
    """A class of the user's own is tried out before a run depends on it."""
    encoder, names = find_encoder(settings), [k for term in settings.bonus_terms() for k in term]

    classes: dict[str, Any] = {name: _CLASSES.get(name) or _find_class(name) for name in names}
    parameters = {
        name: inspect.signature(each.__init__).parameters for name, each in classes.items()
    }
    if encoder and not (
        settings.policy_takes_encoder() or any("encoder" in x for x in parameters.values())
    ):
        raise UserError(
            f"--bonus={settings.bonus!r} has no argument `encoder`; leave --encoder out."
        )
    culprit = "the class, --bonus_kwargs or --encoder" if encoder else "the class or --bonus_kwargs"

    def build(name: str) -> Bonus:
        its_seed, bonus_class = seed + names.index(name), classes[name]
        # The run knows these. A class gets those that it asks for, unless the user gives them.
        known = {"seed": its_seed, "stacked_frames": settings.plays_atari, "encoder": encoder}
        asked = (known.keys() if name in BUILT_IN else {"encoder"}) & parameters[name].keys()
        options = {k: known[k] for k in asked if known[k] is not None} | settings.options_of(name)

        def instance() -> Bonus:
            keras.utils.set_random_seed(its_seed % 2**32)  # The class need not seed its layers.
            bonus = bonus_class(spaces.observation_space, spaces.action_space, **options)
            bonus.make_variables()
            return bonus

        with blamed_on(f"--bonus={name!r}", bonus_class.__module__, culprit):
            runs_under_xla = name in BUILT_IN or try_out(instance)
            bonus = instance()
        bonus.runs_under_xla = runs_under_xla
        bonus.sees_final_observations = bonus_class not in _CLASSES.values()
        return bonus

    return _joined("+", [_joined("*", list(map(build, term))) for term in settings.bonus_terms()])


def _joined(sign: str, parts: list[Bonus]) -> Bonus:
    return parts[0] if len(parts) == 1 else Combined(sign, *parts)


@contextlib.contextmanager
def seeded_encoders(settings: BonusSettings, seed: int) -> Iterator[None]:
    """Around the building of a model, whose encoder need not seed its layers and may not fit."""
    if not settings.encoder:
        yield
        return
    keras.utils.set_random_seed(seed)
    with blamed_on(
        f"--encoder={settings.encoder!r}", settings.encoder.partition(":")[0], "its layers"
    ):
        yield


def find_encoder(settings: BonusSettings) -> Encoder | None:
    if not settings.encoder:
        return None
    flag = f"--encoder={settings.encoder!r}"
    factory = _find(settings.encoder, flag, "function that makes a Keras layer", callable)

    made: list[keras.Layer] = []

    def encoder() -> keras.Layer:
        if not isinstance(layer := factory(), keras.Layer):
            raise UserError(f"{flag} gives a {type(layer).__name__}; let it make a Keras layer.")
        if any(layer is earlier for earlier in made):
            raise UserError(f"{flag} gives one layer twice; let it make a new one at each call.")
        made.append(layer)
        return layer

    return encoder


def _find_class(name: str) -> type[Bonus]:
    def is_bonus(found: object) -> bool:
        return isinstance(found, type) and issubclass(found, Bonus)

    return _find(name, f"--bonus={name!r}", "subclass of tf_curiosity.Bonus", is_bonus)


def _find(name: str, flag: str, wanted: str, fits: Callable[[Any], bool]) -> Any:
    module, _, attribute = name.partition(":")
    if fits(found := getattr(import_named(module, flag), attribute, None)):
        return found
    if module == "__main__":
        raise UserError(
            f"{flag} is at the top level of no script that runs now; in the run's flags.cfg, "
            "replace __main__ with a module that has it."
        )
    raise UserError(f"{flag} names no {wanted}; define one at its module's top level.")
