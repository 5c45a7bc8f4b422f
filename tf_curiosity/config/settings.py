"""Each setting is declared once, as a dataclass field with its help text and its range."""

import dataclasses
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from tf_curiosity.errors import UserError


def setting(
    default: Any,
    description: str,
    *,
    low: float = -math.inf,
    high: float = math.inf,
    choices: Sequence[str] = (),
) -> Any:
    """A field of a `Settings` class. A number must lie from `low` to `high`."""
    metadata = {"description": description, "low": low, "high": high, "choices": choices}
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    aliases: ClassVar[Mapping[str, str]] = {}  # other spellings, to the names of their fields

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            low, high = field.metadata["low"], field.metadata["high"]
            if isinstance(value, int | float) and not (low <= value <= high and abs(value) < 1e38):
                allowed = describe_range(field) or "a finite number"
                raise UserError(f"--{field.name}={value} is out of range; give {allowed}.")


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
