"""From a script's objects among the keywords, to flags that name them."""

import contextlib
import copy
import functools
import itertools
import json
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium

from tf_curiosity.config.flags import listed, stored_name
from tf_curiosity.envs.global_generators import GlobalGenerators
from tf_curiosity.envs.wrappers import from_factory
from tf_curiosity.errors import UserError
from tf_curiosity.process.objects import PYTHON

KEYWORDS = "env", "env_wrapper", "bonus", "encoder"  # those that take objects


def name_objects(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords with names in place of objects, and by name those that no import can find."""
    flags, lent = dict(keywords), dict[str, Any]()

    def lend(thing: Any, label: str) -> str:
        name = f"{PYTHON}:{label}"
        while name in lent:
            name += "_"
        lent[name] = thing
        return name

    def named(thing: Any, takes_arguments: bool = True) -> tuple[str, dict[str, Any]]:
        """A partial is stored as its class and keywords, if JSON holds those."""
        maker, arguments = _split(thing) if takes_arguments else (thing, {})
        is_class = isinstance(maker, type) or not takes_arguments
        if is_class and _can_be_imported(maker):
            return stored_name(maker), arguments
        return lend(maker, _label(maker)), arguments

    if _is_object("env", env := flags.get("env")):
        flags["env"] = lend(*_factory(env))
    if flags.get("env_wrapper") is not None:
        pairs = (
            named(each) if _is_object("env_wrapper", each) else (each, {})
            for each in listed(flags["env_wrapper"])
        )
        flags["env_wrapper"] = [name + (json.dumps(x) if x else "") for name, x in pairs]
    if _is_object("encoder", flags.get("encoder")):
        flags["encoder"], _ = named(flags["encoder"], takes_arguments=False)
    if _is_object("bonus", bonus := flags.get("bonus")):
        flags["bonus"], options = named(bonus)
        is_instance = hasattr(type(bonus), "describe")
        if (options or is_instance) and flags.get("bonus_kwargs"):
            raise UserError("bonus= has its arguments already; leave bonus_kwargs out.")
        if options := _options_of(bonus) if is_instance else options:
            flags["bonus_kwargs"] = options
    return flags, lent


def name_values(flag: str, values: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
    """The same for the values that a sweep gives one flag, each of which must be one name."""
    names, lent = [], dict[str, Any]()
    for value in values:
        flags, its_own = name_objects({flag: value})
        if "bonus_kwargs" in flags.keys() - {flag}:  # The name must tell its arguments too.
            flags[flag] = f"{PYTHON}:{_label(value)}"
            its_own = {flags[flag]: value}
        if len(listed(flags[flag])) > 1 and flag == "env_wrapper":
            raise UserError(
                "vary's env_wrapper takes one wrapper for each value; join them in one."
            )
        if twice := its_own.keys() & lent.keys():
            raise UserError(
                f"vary[{flag!r}] has {min(twice)} twice; give functions of other names."
            )
        names.append(flags[flag])
        lent |= its_own
    return names, lent


def _is_object(keyword: str, value: Any) -> bool:
    if value is None or isinstance(value, str):
        return False
    if callable(value) or (keyword == "env" and isinstance(value, gymnasium.Env)):
        return True
    kind = "one gymnasium.Env" if keyword == "env" else "a class"
    raise UserError(
        f"{keyword}= is a {type(value).__name__}; give a name, {kind} or a function that makes one."
    )


def _split(thing: Any) -> tuple[Any, dict[str, Any]]:
    if isinstance(thing, functools.partial) and not thing.args:
        with contextlib.suppress(TypeError, ValueError):
            if json.loads(json.dumps(thing.keywords)) == thing.keywords:
                return thing.func, thing.keywords
    return thing, {}


def _can_be_imported(thing: Any) -> bool:
    module = sys.modules.get(getattr(thing, "__module__", ""))
    return getattr(module, getattr(thing, "__qualname__", ""), None) is thing


def _label(thing: Any, name: str = "") -> str:
    """Its name, with any simple arguments of a partial."""
    words = []
    if isinstance(thing, functools.partial):
        arguments = [*thing.args, *itertools.chain(*thing.keywords.items())]
        words = [str(x) for x in arguments if isinstance(x, str | int | float) and x != name]
        thing = thing.func
    name = name or getattr(thing, "__name__", type(thing).__name__).strip("<>")
    return "_".join([name, *(re.sub(r"\W", "_", word) for word in words)])


def _factory(env: Any) -> tuple[Any, str]:
    """It and its label, by which runs on one task are told from those on another."""
    if isinstance(env, gymnasium.Env):
        try:
            factory = functools.partial(copy.deepcopy, copy.deepcopy(env))
        except Exception as error:
            raise UserError(
                f"env= cannot be copied ({error!r}), and a run needs several; give a function "
                "that makes one."
            ) from error
    else:
        factory = env
        if _label(factory) != "lambda" and not isinstance(factory, functools.partial):
            return factory, _label(factory)
        with contextlib.closing(GlobalGenerators(0)) as generators, generators:
            (env := from_factory(factory, {})).close()
    spec = env.unwrapped.spec
    return factory, _label(factory, spec.id if spec else type(env.unwrapped).__name__)


def _options_of(bonus: Any) -> dict[str, Any]:
    """An instance's, for the record: `resume` checks them, and `compare` groups by them."""
    _, *arguments = bonus.describe().items()
    return {name: json.loads(text) for name, text in arguments if not name.endswith("_space")}
