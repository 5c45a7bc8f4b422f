"""absl flags, generated from a settings class."""

import dataclasses
import json
import re
import types
import typing
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from absl import flags

from tf_curiosity.config.settings import (
    Settings,
    describe_range,
    fields_by_flag,
    from_flags,
    takes_none,
)
from tf_curiosity.errors import UserError, closest

S = TypeVar("S", bound=Settings)

_GROUP = "Flags"
_SWITCH_VALUES = ("0", "1", "true", "false", "t", "f")


class Assignment(NamedTuple):
    name: str
    value: str | None  # None for a bare --name
    origin: str = ""  # a file and line, to put before an error

    @property
    def file(self) -> str:
        return self.origin.rpartition(", line ")[0]


def canonical(name: str) -> str:
    """`--Num-Timesteps` is `num_timesteps`."""
    return name.lstrip("-").replace("-", "_").lower()


def from_keywords(keywords: Mapping[str, object]) -> list[Assignment]:
    """Python arguments go the way of flags, so both get the same checks. None sets nothing."""
    return [
        Assignment(name, _as_text(name, each))
        for name, value in keywords.items()
        if value is not None
        for each in (listed(value) or [""] if name == "env_wrapper" else [value])
    ]


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def stored_name(code: Any) -> str:
    """module:name of a class or function. Only a package's public names last."""
    public = (
        x for x in ("tf_curiosity", "gymnasium.wrappers") if code.__module__.startswith(f"{x}.")
    )
    return f"{next(public, code.__module__)}:{code.__qualname__}"


def _as_text(name: str, value: object) -> str:
    if isinstance(value, type) or (name == "encoder" and isinstance(value, types.FunctionType)):
        return stored_name(value)
    if isinstance(value, np.ndarray):
        value = value.tolist()
    try:
        if isinstance(value, list | tuple) and any(isinstance(each, Mapping) for each in value):
            return json.dumps(value)
        return json.dumps(dict(value)) if isinstance(value, Mapping) else str(value)
    except (TypeError, ValueError) as error:
        raise UserError(f"{name} cannot be stored ({error}); give what JSON can hold.") from None


class Flags(Generic[S]):
    def __init__(self, settings_class: type[S]) -> None:
        self._settings_class = settings_class
        self._values = flags.FlagValues()  # Private: absl's global one has taken some names.
        self._fields = dict(fields_by_flag(settings_class))
        for name, field in self._fields.items():
            flags.DEFINE_flag(_flag(name, field), self._values, module_name=_GROUP)
        self._files: dict[str, str] = {}  # where each flag was given last

    def help(self) -> str:
        return self._values.module_help(_GROUP)

    def split(self, arguments: Sequence[str]) -> tuple[list[str], list[Assignment]]:
        """A command line's positional arguments and its flags.

        absl alone reads `--use_news 0` as true, and stumbles over the 0.
        """
        positional, assignments = [], []
        remaining = list(arguments)
        while remaining:
            argument = remaining.pop(0)
            name, equals, value = argument.partition("=")
            name = canonical(name)
            if not argument.startswith("-"):
                positional.append(argument)
            elif equals:
                assignments.append(Assignment(name, value))
            elif remaining and self._takes(name, remaining[0]):
                assignments.append(Assignment(name, remaining.pop(0)))
            else:
                assignments.append(Assignment(name, None))
        return positional, assignments

    def keywords(self, keywords: Mapping[str, object]) -> list[Assignment]:
        """As `from_keywords`, but None is passed on to the flags for which it means something."""
        nones = {
            name: "none"
            for name, value in keywords.items()
            if value is None and self._takes_none(self._settings_class.aliases.get(name, name))
        }
        return from_keywords({**keywords, **nones})

    def parse(self, assignments: Iterable[Assignment]) -> S:
        """The settings, where a later assignment overrides an earlier one."""
        self.check(assignments)
        values = self._values.flag_values_dict()
        given = {name: values[name] for name in self._files}
        values |= self._settings_class.implied_defaults(values) | given
        return from_flags(self._settings_class, values | {"given": given})

    def check(self, assignments: Iterable[Assignment]) -> None:
        """Each flag on its own, but not whether they fit together."""
        for each in assignments:
            try:
                name = self._assign(
                    self._settings_class.aliases.get(each.name, each.name), each.value, each.file
                )
            except UserError as error:
                raise UserError(f"{each.origin}: {error}" if each.origin else str(error)) from None
            self._files[name] = each.file
            if name in self._settings_class.rivals:
                self._displace_rivals(each.file)

    def _displace_rivals(self, file: str) -> None:
        for rival in self._settings_class.rivals:
            if self._files.get(rival, file) != file:
                self._values[rival].unparse()
                del self._files[rival]

    def _takes_none(self, name: str) -> bool:
        return name in self._fields and takes_none(self._fields[name])

    def _is_switch(self, name: str) -> bool:
        return name in self._values and self._values[name].boolean

    def _takes(self, name: str, following: str) -> bool:
        if self._is_switch(name) or self._is_switch(name.removeprefix("no")):
            return following.lower() in _SWITCH_VALUES
        return not following.startswith("--")

    def _assign(self, name: str, value: str | None, file: str) -> str:
        """Gives the flag's own name."""
        if value is None and self._is_switch(name):
            value = "true"
        elif value is None and self._is_switch(name.removeprefix("no")):
            name, value = name.removeprefix("no"), "false"
        if name not in self._values:
            match = closest(name, self._values)
            fix = f"did you mean --{match}?" if match else "--help lists the flags."
            raise UserError(
                f"there is no flag --{name}; {self._settings_class.retired.get(name, fix)}"
            )
        flag = self._values[name]
        if value is None:
            raise UserError(f"--{name} needs a value; write --{name}=VALUE.")
        if self._fields[name].metadata["repeats"]:  # As any flag, it overrides a preset's.
            earlier: Any = flag.value if self._files.get(name) == file else ()
            flag.value = (*earlier, value) if value else earlier
            return name
        if value.lower() == "none" and self._takes_none(name):
            flag.value = self._fields[name].metadata["none"]
            return name
        try:
            flag.parse(value)
        except flags.IllegalFlagValueError:
            raise UserError(f"--{name}={value!r} is not valid; give {_expected(flag)}.") from None
        return name


class _CountParser(flags.IntegerParser):
    """Takes 1e7 too."""

    def convert(self, argument: Any) -> int:
        if isinstance(argument, int) or argument.strip().isdigit():
            return int(argument)
        if not float(argument).is_integer():
            raise ValueError("not a whole number")
        return int(float(argument))


class _ListParser(flags.ArgumentParser[Any]):
    """Takes 64,64 and Python's (64, 64) alike. Nested brackets are flattened."""

    syntactic_help = "values with commas between them"

    def __init__(self, element: flags.ArgumentParser[Any]) -> None:
        self._element = element

    def parse(self, argument: Any) -> tuple[Any, ...]:
        if isinstance(argument, tuple):
            return argument
        return tuple(map(self._element.parse, re.findall(r"[^\s,()\[\]']+", argument)))

    def flag_type(self) -> str:
        return "list"


def _parser(kind: Any) -> flags.ArgumentParser[Any]:
    if typing.get_origin(kind) is tuple:
        return _ListParser(_parser(typing.get_args(kind)[0]))
    parsers = {int: _CountParser, float: flags.FloatParser, str: flags.ArgumentParser}
    return parsers[kind]()


def _flag(name: str, field: dataclasses.Field[Any]) -> flags.Flag[Any]:
    default: Any = field.default
    description = field.metadata["description"]
    if allowed := describe_range(field):
        description += f" Takes {allowed}."
    optional = isinstance(field.type, types.UnionType)
    kind = typing.get_args(field.type)[0] if optional else field.type
    if kind is bool:
        return flags.BooleanFlag(name, default, description)
    if choices := field.metadata["choices"]:
        return flags.EnumFlag(name, default, description, choices, case_sensitive=False)
    return flags.Flag(_parser(kind), flags.ArgumentSerializer(), name, default, description)


def _expected(flag: flags.Flag[Any]) -> str:
    if flag.boolean:
        return "0 or 1"
    if isinstance(flag.parser, flags.EnumParser):
        return " or ".join(flag.parser.enum_values)
    return flag.parser.syntactic_help
