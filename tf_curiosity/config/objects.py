"""From a script's objects among the keywords, to flags that name them."""

import contextlib
import functools
import hashlib
import json
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium

from tf_curiosity.config.flags import listed, stored_name
from tf_curiosity.envs.global_generators import GlobalGenerators
from tf_curiosity.envs.instances import copier_of
from tf_curiosity.envs.wrappers import from_factory
from tf_curiosity.errors import UserError
from tf_curiosity.process.objects import PYTHON

KEYWORDS = "env", "env_wrapper", "bonus", "encoder"  # those that take objects
_LONGEST_WORD = 40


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
        factory = copier_of(env) if isinstance(env, gymnasium.Env) else env
        flags["env"] = lend(factory, _task_label(factory))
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
        names.append(flags[flag])
        lent = joined(lent, its_own)
    return names, lent


def joined(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    if twice := [name for name in first if second.get(name, first[name]) is not first[name]]:
        raise UserError(
            f"two objects have the label {twice[0]}; give partials whose arguments tell them apart."
        )
    return first | second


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


def _label(thing: Any, name: str = "", arguments: Mapping[str, Any] = {}) -> str:
    """Its name, with those of the `arguments`, and of a partial's, that are plain data."""
    positional: list[Any] = []
    if isinstance(thing, functools.partial):
        positional, arguments = list(thing.args), {**arguments, **thing.keywords}
        thing = thing.func
    name = name or getattr(thing, "__name__", type(thing).__name__).strip("<>")
    words = [name, *filter(None, (_word(each) for each in positional if str(each) != name))]
    words += [f"{key}_{_word(value)}".rstrip("_") for key, value in sorted(arguments.items())]
    return "_".join(words)


def _word(value: Any) -> str:
    try:
        text = json.dumps(value, default=lambda array: array.tolist(), sort_keys=True)
    except (AttributeError, TypeError, ValueError):
        return ""
    if len(text) > _LONGEST_WORD:
        return hashlib.sha256(text.encode()).hexdigest()[:8]
    return "_".join(re.findall(r"\w+", re.sub(r"-(?=\d)", "m", text)))


def _task_label(factory: Any) -> str:
    """From the task that it makes, since one function may be written to make any of several."""
    try:
        with contextlib.closing(GlobalGenerators(0)) as generators, generators:
            (env := from_factory(factory, {})).close()
    except UserError:  # It may need --env_kwargs. Any other fault shows again as the run starts.
        return _label(factory)
    if (spec := env.unwrapped.spec) is None:
        return _label(factory, type(env.unwrapped).__name__)
    usual = gymnasium.registry.get(spec.id, spec).kwargs
    changed = {
        k: x for k, x in spec.kwargs.items() if k not in usual or _word(usual[k]) != _word(x)
    }
    changed.pop("render_mode", None)
    return _label(factory, spec.id, changed)


def _options_of(bonus: Any) -> dict[str, Any]:
    """An instance's, for the record: `resume` checks them, and `compare` groups by them."""
    _, *arguments = bonus.describe().items()
    return {name: json.loads(text) for name, text in arguments if not name.endswith("_space")}
