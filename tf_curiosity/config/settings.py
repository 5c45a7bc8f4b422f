"""Each setting is declared once, as a dataclass field with its help text and its range."""

import contextlib
import dataclasses
import json
import math
import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from tf_curiosity.errors import UserError

NAMING_MODULES = "env", "bonus", "encoder"
MODULE = re.compile(r"([^:+*\s]*):")  # in the value of such a flag
BEST = "best"  # in place of a step
_WRAPPER = re.compile(r"([^:\s{]+:\w+)\s*(\{.*)?", re.DOTALL)


def setting(
    default: Any,
    description: str,
    *,
    low: float = -math.inf,
    high: float = math.inf,
    choices: Sequence[str] = (),
    none: object = None,
    repeats: bool = False,
) -> Any:
    """A field of a `Settings` class. Each number in it must lie from `low` to `high`.

    `none` is the value that stands for an original's `None`, where the field cannot hold that.
    A flag that `repeats` is given once for each element of its tuple.
    """
    limits = {"low": low, "high": high, "choices": choices, "none": none, "repeats": repeats}
    return dataclasses.field(default=default, metadata={"description": description, **limits})


def redefault(parent: Any, name: str, default: Any) -> Any:
    """An inherited field, with another default."""
    return dataclasses.field(default=default, metadata=parent.__dataclass_fields__[name].metadata)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """A field is a setting, or a dataclass of settings, whose flags get its name and a dot."""

    aliases: ClassVar[Mapping[str, str]] = {}  # other spellings, to the names of their fields
    retired: ClassVar[Mapping[str, str]] = {}  # names that people try, to what they should do
    rivals: ClassVar[tuple[str, ...]] = ()  # set one thing, so each displaces a preset's other

    # The flags that were given, and not left at their defaults. It is itself no flag.
    given: Mapping[str, Any] = dataclasses.field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def implied_defaults(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Defaults that follow from the other flags' values, in place of the fields' own."""
        return {}

    def __post_init__(self) -> None:
        values = self.by_flag()
        for name, field in fields_by_flag(type(self)):
            value, low, high = values[name], field.metadata["low"], field.metadata["high"]
            elements = value if isinstance(value, tuple) else [value]
            numbers = [x for x in elements if isinstance(x, int | float) and value != field.default]
            if not all(low <= number <= high and abs(number) < 1e38 for number in numbers):
                allowed = describe_range(field) or "a finite number"
                raise UserError(f"--{name}={as_text(value)} is out of range; give {allowed}.")

    def by_flag(self) -> dict[str, Any]:
        names = (name for name, _ in fields_by_flag(type(self)))
        return {name: operator.attrgetter(name)(self) for name in names}


def fields_by_flag(group: Any, prefix: str = "") -> Iterator[tuple[str, dataclasses.Field[Any]]]:
    for field in dataclasses.fields(group):
        if dataclasses.is_dataclass(field.type):
            yield from fields_by_flag(field.type, f"{prefix}{field.name}.")
        elif field.metadata:
            yield prefix + field.name, field


def from_flags(group: Any, values: Mapping[str, Any], prefix: str = "") -> Any:
    """The inverse of `Settings.by_flag`, with `given` among the values."""
    return group(
        **{
            field.name: from_flags(field.type, values, f"{prefix}{field.name}.")
            if dataclasses.is_dataclass(field.type)
            else values[prefix + field.name]
            for field in dataclasses.fields(group)
        }
    )


def as_text(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


def takes_none(field: dataclasses.Field[Any]) -> bool:
    return field.type in (int | None, float | None) or field.metadata["none"] is not None


def describe_range(field: dataclasses.Field[Any]) -> str:
    low, high = field.metadata["low"], field.metadata["high"]
    if high < math.inf:
        return f"a value from {low} to {high}"
    kind = "finite value" if field.type is float else "value"
    return f"a {kind} of at least {low}" if low > -math.inf else ""


def json_object(name: str, text: str | None) -> dict[str, Any]:
    """A flag's value, read as keyword arguments."""
    try:
        if isinstance(value := json.loads(text or "{}"), dict):
            return value
    except (ValueError, RecursionError):
        pass
    example = """'{"size": 8, "map": "small", "slippery": false}'"""
    raise UserError(f"--{name}={str(text)[:100]!r} is no JSON object; write it like {example}.")


def read_wrappers(texts: Sequence[str]) -> list[tuple[str, dict[str, Any]]]:
    """The names and arguments in the values of --env_wrapper."""
    matches = [_WRAPPER.fullmatch(text.strip()) for text in texts]
    if None in matches:
        raise UserError(
            f"--env_wrapper={texts[matches.index(None)][:100]!r} is not valid; write module:Class, "
            """with any arguments after it, as in 'module:Class{"size": 8}'."""
        )
    return [(each[1], json_object("env_wrapper", each[2])) for each in matches if each]


def read_step(flag: str, text: str | None) -> int | str | None:
    """A count of agent steps, `BEST`, or None for the newest."""
    if not text or text.lower() in (BEST, "none"):
        return BEST if text and text.lower() == BEST else None
    with contextlib.suppress(ValueError):
        if float(text).is_integer() and float(text) >= 0:
            return int(float(text))
    raise UserError(f"--{flag}={text[:100]!r} is not valid; give a count of agent steps, or best.")
