"""The entries of a Dict or Tuple observation, and the names under which exports take them."""

import keyword
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

Path = tuple[Any, ...]  # the keys and indices that lead to an entry

MAX_ENTRIES, MAX_NESTING = 1024, 16
# Exports have inputs of their own under these names.
_TAKEN = {"action", "agent", "new", "seed", "self", "state", "task"}
_TAKEN_PREFIXES = "next_", "previous_"


class Entry(NamedTuple):
    path: Path
    space: Any

    @property
    def key(self) -> str:
        """As --observation_keys and messages have it."""
        return ".".join(map(str, self.path))

    @property
    def name(self) -> str:
        return input_name(self.path)

    @property
    def is_text(self) -> bool:
        dtype = getattr(self.space, "dtype", None)
        return dtype is not None and dtype.kind in "US"


def input_name(path: Path) -> str:
    name = re.sub(r"\W", "_", "_".join(map(str, path)), flags=re.ASCII)
    is_taken = name in _TAKEN or name.startswith(_TAKEN_PREFIXES) or keyword.iskeyword(name)
    return name if name[:1].isalpha() and not is_taken else f"observation_{name}".rstrip("_")


def entries_of(space: Any, path: Path = ()) -> Iterator[Entry]:
    """In the space's order. What lies deeper than `MAX_NESTING` stays one entry."""
    if len(path) == MAX_NESTING or not isinstance(space, spaces.Dict | spaces.Tuple):
        yield Entry(path, space)
        return
    parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
    for key, part in parts:
        yield from entries_of(part, (*path, key))


def by_name(observation: Any, wanted: Mapping[str, Any], path: Path = ()) -> dict[str, Any]:
    """Those entries of an observation whose names are `wanted`."""
    if isinstance(observation, Mapping):
        parts: Any = observation.items()
    elif (name := input_name(path)) in wanted:
        return {name: observation}
    elif np.iterable(observation) and _lie_within(path, wanted):  # A Tuple's may be an array.
        parts = enumerate(observation)
    else:
        return {}
    return {k: x for key, part in parts for k, x in by_name(part, wanted, (*path, key)).items()}


def _lie_within(path: Path, names: Iterable[str]) -> bool:
    stem = input_name((*path, 0))[:-1]
    return any(name.startswith(stem) and name[len(stem) :][:1].isdigit() for name in names)
