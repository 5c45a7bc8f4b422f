"""From what --bonus, --bonus_kwargs and --encoder name, to a bonus."""

import contextlib
import functools
import importlib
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
from tf_curiosity.envs.spaces import Spaces, summarise
from tf_curiosity.errors import UserError
from tf_curiosity.networks.layers import Encoder
from tf_curiosity.process import objects

_CLASSES = {
    name: getattr(importlib.import_module(f"{__package__}.{module}"), class_name)
    for name, (module, class_name) in BUILT_IN.items()
}
_OF_THE_ORIGINALS = RndBonus, RndDynamicsBonus, CuriosityBonus


def build_named_bonus(settings: BonusSettings, spaces: Spaces, seed: int) -> Bonus:
    """A class of the user's own is tried out before a run depends on it."""
    encoder, names = find_encoder(settings), [k for term in settings.bonus_terms() for k in term]

    classes: dict[str, Any] = {name: _CLASSES.get(name) or _find_class(name) for name in names}
    if isinstance(classes[names[0]], Bonus):
        return _adopted(classes[names[0]], names[0], spaces)
    parameters = {name: _parameters(each) for name, each in classes.items()}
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
        maker = bonus_class.func if isinstance(bonus_class, functools.partial) else bonus_class
        offered = {"encoder", "seed"} if maker in _CLASSES.values() else {"encoder"}
        asked = (known.keys() if name in BUILT_IN else offered) & parameters[name]
        options = {k: known[k] for k in asked if known[k] is not None} | settings.options_of(name)

        def instance() -> Bonus:
            keras.utils.set_random_seed(its_seed % 2**32)  # The class need not seed its layers.
            bonus = bonus_class(spaces.observation_space, spaces.action_space, **options)
            if not isinstance(bonus, Bonus):
                raise TypeError(f"it gives a {type(bonus).__name__}, and no tf_curiosity.Bonus")
            bonus.make_variables()
            return bonus

        with blamed_on(f"--bonus={name!r}", maker.__module__, culprit):
            runs_under_xla = name in BUILT_IN or try_out(instance)
            bonus = instance()
        bonus.runs_under_xla = runs_under_xla
        bonus.sees_final_observations = type(bonus) not in _OF_THE_ORIGINALS
        return bonus

    return _joined("+", [_joined("*", list(map(build, term))) for term in settings.bonus_terms()])


def _parameters(maker: Any) -> set[str]:
    """Those of a class or function that are still open."""
    if isinstance(maker, functools.partial):
        return _parameters(maker.func) - maker.keywords.keys()
    function = inspect.getattr_static(maker, "__init__") if isinstance(maker, type) else maker
    return set(inspect.signature(function).parameters)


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
    factory = _find("encoder", settings.encoder, "function that makes a Keras layer", callable)

    made: list[keras.Layer] = []

    def encoder() -> keras.Layer:
        if not isinstance(layer := factory(), keras.Layer):
            raise UserError(f"{flag} gives a {type(layer).__name__}; let it make a Keras layer.")
        if any(layer is earlier for earlier in made):
            raise UserError(f"{flag} gives one layer twice; let it make a new one at each call.")
        made.append(layer)
        return layer

    return encoder


def _find_class(name: str) -> Any:
    """From Python it may also be a function that makes a bonus, or an instance."""

    def fits(found: object) -> bool:
        is_class = isinstance(found, type) and issubclass(found, Bonus)
        return is_class or (objects.is_lent(name) and callable(found))

    return _find("bonus", name, "subclass of tf_curiosity.Bonus", fits)


def _find(flag: str, name: str, wanted: str, fits: Callable[[Any], bool]) -> Any:
    if fits(found := objects.find(flag, name)):
        return found
    raise UserError(f"--{flag}={name!r} names no {wanted}; define one at its module's top level.")


def _adopted(bonus: Bonus, name: str, spaces: Spaces) -> Bonus:
    """A script's instance, which the run trains in place."""
    if _shapes(bonus) != _shapes(spaces):
        built_for, found = (" and ".join(summarise(each).values()) for each in (bonus, spaces))
        raise UserError(
            f"bonus= was built for {built_for}, but this agent has {found}; give "
            "its class or a partial, which is then built to fit."
        )
    if isinstance(bonus, Combined):
        parts = [_adopted(part, name, spaces) for part in bonus.parts]
        bonus.runs_under_xla = all(part.runs_under_xla for part in parts)
        bonus.sees_final_observations = any(part.sees_final_observations for part in parts)
        return bonus

    def another() -> Bonus:
        twin = type(bonus)(*bonus._made_with.args, **bonus._made_with.keywords)
        twin.make_variables()
        return twin

    with blamed_on(f"--bonus={name!r}", type(bonus).__module__, "the class"):
        bonus.make_variables()
        before = bonus.get_weights()  # Its twins share any layers among its arguments.
        bonus.runs_under_xla = try_out(another)
        bonus.set_weights(before)
    bonus.sees_final_observations = type(bonus) not in _OF_THE_ORIGINALS
    return bonus


def _shapes(spaces: Spaces) -> list[Any]:
    """Without bounds, as an agent may have scaled those of its actions."""
    both = spaces.observation_space, spaces.action_space
    return [spaces.observation_space.dtype, *((x.shape, getattr(x, "n", 0)) for x in both)]
