"""The combinations of a sweep, and the names of their folders."""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterator, Mapping

from tf_curiosity.config.flags import Assignment, canonical
from tf_curiosity.config.settings import as_text
from tf_curiosity.config.training import TrainSettings
from tf_curiosity.errors import UserError

Axis = list[Assignment]  # one flag, with each of its values

LOCK = ".sweep.lock"
OUTPUT = ".log"  # A run's output lies beside its folder, which has to start empty.
HORIZONS = "schedule_timesteps", "total_timesteps"  # Unless given, a run's first length sets them.

_STRING = r'"(?:[^"\\]|\\.)*"'
_MAX_VALUE, _MAX_NAME = 40, 200  # characters


def parse_axis(text: str) -> Axis:
    """From the value of one --vary."""
    name, equals, values = text.partition("=")
    if not (name and equals):
        raise UserError(f"--vary={text[:100]!r} names no flag and values; write --vary=FLAG=A,B.")
    try:
        return [Assignment(canonical(name.strip()), value) for value in _split(values)]
    except ValueError:
        raise UserError(
            f"--vary={text[:100]!r} has an unmatched bracket or quote; close it, or write that "
            "value as a JSON string."
        ) from None


def _split(text: str) -> Iterator[str]:
    depth, start = 0, 0
    for token in re.finditer(rf'{_STRING}|[][(){{}},"]', text + ","):
        depth += (token[0] in "[({") - (token[0] in "])}")
        if depth < 0 or token[0] == '"':
            raise ValueError
        if token[0] == "," and not depth:
            value, start = text[start : token.start()].strip(), token.end()
            yield json.loads(value) if re.fullmatch(_STRING, value) else value
    if depth:
        raise ValueError


def flag_values(settings: TrainSettings) -> dict[str, object]:
    """Every flag, as JSON can hold it, and equal however its value was spelled."""
    return {name: _plain(value) for name, value in settings.by_flag().items()}


def _plain(value: object) -> object:
    if isinstance(value, str) and value.startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.dumps(json.loads(value), sort_keys=True)
    return as_text(value) if isinstance(value, tuple) else value


def setting_name(values: Mapping[str, object]) -> str:
    """What a run's folder has before its seed. It depends on no other run, nor on any order."""
    name = "".join(f"{flag}={_slug(value)}," for flag, value in sorted(values.items()))
    return name if len(name) <= _MAX_NAME else f"{name[:_MAX_NAME]}-{_digest(name)},"


def flags_named(folder: str) -> set[str]:
    """Those that a sweep varied, by the name that it gave a run's folder."""
    return (
        set(re.findall(r"([\w.]+)=[^,]*,", folder)) if re.search(r",seed=\d+$", folder) else set()
    )


def _slug(value: object) -> str:
    text = str(value)
    if re.fullmatch(r"\d+(,\d+)+", text):
        text = text.replace(",", "x")
    safe = re.sub(r"[^A-Za-z0-9_.+-]+", "_", text)[:_MAX_VALUE]
    return safe if safe == text else f"{safe.strip('_')}-{_digest(text)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:8]
