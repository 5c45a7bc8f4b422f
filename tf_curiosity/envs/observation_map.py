"""From a task's Dict, Tuple, MultiDiscrete or MultiBinary observations to one array."""

import collections
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

from tf_curiosity.envs.entries import MAX_ENTRIES, Entry, entries_of
from tf_curiosity.envs.spaces import (
    MAX_CHOICES,
    brief,
    brightest,
    centre_and_radius,
    channels_last,
    conform,
    flat_size,
    holds_codes,
    is_picture,
    picture_sides,
)
from tf_curiosity.errors import UserError

_MAX_NUMBERS = 2**24
_SMALLEST_BLOCK, _MOST_BLOCKS = 8, 8  # on a side; an unpadded CNN skips less at a picture's edge


class Recipe(NamedTuple):
    """For each number of the agent's array: which of the entries' numbers it shows, and how.

    It is that number, or if it has a `code` whether it equals that, times `factor` plus `shift`.
    """

    source: np.ndarray
    code: np.ndarray  # NaN for none
    factor: np.ndarray
    shift: np.ndarray
    low: np.ndarray
    high: np.ndarray


class ObservationMap:
    """A lone Box or Discrete stays as it is. Several entries become one vector, choices one-hot.

    Beside a picture they become one picture, so that every network for pictures reads them: further
    pictures are further channels, and each other number fills a block of a further channel.
    """

    def __init__(self, task_space: Any, keys: Sequence[str], owner: str) -> None:
        self.task_space, found = task_space, _chosen(task_space, keys, owner)
        self.entries = [entry for entry in found if not entry.is_text]
        self.left_out = [entry.key for entry in found if entry.is_text]
        _check(self.entries, self.left_out, owner)
        self.space: Any = self.entries[0].space
        self.recipe: Recipe | None = None
        if len(self.entries) > 1 or not isinstance(self.space, Box | Discrete):
            recipe, dtype = _joined([entry.space for entry in self.entries], owner)
            self.recipe = Recipe(recipe.source, *(x.astype(np.float32) for x in recipe[1:]))
            self.space = Box(
                self.recipe.low.astype(dtype), self.recipe.high.astype(dtype), None, dtype
            )
        self.is_identity = self.space is task_space

    def __call__(self, observation: Any) -> np.ndarray:
        """A new array, or a ValueError that names what does not fit its space."""
        if (recipe := self.recipe) is None:
            return _read(observation, self.entries[0])
        arrays = [_read(observation, entry) for entry in self.entries]
        shown = np.concatenate(arrays, axis=None, dtype=np.float32)[recipe.source]
        shown = np.where(np.isnan(recipe.code), shown, shown == recipe.code)
        return (shown * recipe.factor + recipe.shift).astype(self.space.dtype)

    def __str__(self) -> str:
        return ", ".join(f"{entry.name} in {brief(entry.space)}" for entry in self.entries)


def _read(observation: Any, entry: Entry) -> np.ndarray:
    try:
        for key in entry.path:
            observation = observation[key]
        array = conform(observation, entry.space)
        if array.shape != entry.space.shape:
            raise ValueError(f"it has shape {array.shape}, not {entry.space.shape}")
    except LookupError:
        raise ValueError(f"it has no entry {entry.key!r}") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"in its entry {entry.key!r}, {error}" if entry.path else error) from None
    return array


def _chosen(space: Any, keys: Sequence[str], owner: str) -> list[Entry]:
    """A key chooses an entry, or all that lie within it."""
    entries = list(itertools.islice(entries_of(space), MAX_ENTRIES + 1))
    if len(entries) > MAX_ENTRIES:
        raise UserError(f"{owner} has over {MAX_ENTRIES:,} entries; wrap it to join some.")

    def chosen_by(key: str) -> list[Entry]:
        exact = [each for each in entries if f"{each.key}.".startswith(f"{key}.")]
        return exact or [x for x in entries if f"{x.key}.".lower().startswith(f"{key}.".lower())]

    keys = list(filter(None, map(str.strip, keys)))
    if stray := next((key for key in keys if not chosen_by(key)), None):
        has = ", ".join(each.key for each in entries)[:300]
        fix = f"choose among {has}" if has else "leave it out, or clear it with --observation_keys="
        raise UserError(
            f"--observation_keys has {stray[:100]!r}, but {owner} has no such entry; {fix}."
        )
    paths = {entry.path for key in keys for entry in chosen_by(key)}
    return [entry for entry in entries if entry.path in paths or not keys]


def _check(entries: Sequence[Entry], texts: Sequence[str], owner: str) -> None:
    if not entries:
        has = "only text" if texts else "no entries"
        raise UserError(f"{owner} has {has} in its observations; wrap it to give numbers.")
    for entry in entries:
        space = entry.space
        is_served = isinstance(space, Box | Discrete | MultiDiscrete | MultiBinary)
        if not is_served or not 0 < flat_size(space) <= (
            math.inf if isinstance(space, Box) else MAX_CHOICES
        ):
            what = f"the entry {entry.key!r}" if entry.path else "observations"
            other = ", or choose others with --observation_keys" if len(entries) > 1 else ""
            raise UserError(
                f"{owner} has {what} in {brief(space)}; wrap it to give a Box of one or more "
                f"numbers, or up to {MAX_CHOICES:,} choices{other}."
            )
    name, count = collections.Counter(entry.name for entry in entries).most_common(1)[0]
    if count > 1:
        raise UserError(
            f"{owner} has {count} entries that an export would call {name}; rename one."
        )


def _joined(spaces: Sequence[Any], owner: str) -> tuple[Recipe, type]:
    firsts = itertools.accumulate((math.prod(space.shape) for space in spaces), initial=0)
    placed = list(zip(spaces, firsts, strict=False))
    pictures = [(space, first) for space, first in placed if is_picture(space)]
    others = [(space, first) for space, first in placed if not is_picture(space)]
    if not pictures:
        return _concatenate([_numbers(*each) for each in others]), np.float32

    # Bytes stay bytes where they can, as a replay of them is a quarter of the size.
    tops = {1 if holds_codes(space) else brightest(space) for space, _ in pictures}
    in_bytes = len(tops) == 1 and all(x.dtype == np.uint8 or holds_codes(x) for x, _ in pictures)
    in_bytes = in_bytes and not any(isinstance(space, Box) for space, _ in others)
    sides = tuple(np.max([picture_sides(space) for space, _ in pictures], axis=0))
    channels = [
        _resized(
            _times(_numbers(space, first), 1 if in_bytes else 1 / brightest(space)), space, sides
        )
        for space, first in pictures
    ]
    if others:
        numbers = _concatenate([_numbers(*each, within_bounds=True) for each in others])
        channels.append(_in_blocks(_times(numbers, max(tops) if in_bytes else 1), sides, owner))
    return _concatenate(channels), np.uint8 if in_bytes else np.float32


def _numbers(space: Any, first: int, within_bounds: bool = False) -> Recipe:
    """A flat recipe for one entry, whose numbers are those from `first` on."""
    source = first + np.arange(math.prod(space.shape))
    parts: list[Any] = [np.nan, 1, 0, 0, 1]
    if isinstance(space, Box):
        centre, radius = map(np.ravel, centre_and_radius(space)) if within_bounds else (0, 1)
        largest = np.finfo(np.float32).max
        bounds = (
            np.ravel(x).astype(float).clip(-largest, largest) for x in (space.low, space.high)
        )
        parts = [np.nan, 1 / radius, -centre / radius, *((x - centre) / radius for x in bounds)]
    elif not isinstance(space, MultiBinary):
        sizes = np.ravel(space.n if isinstance(space, Discrete) else space.nvec).astype(int)
        source = source.repeat(sizes)
        starts = np.ravel(space.start).astype(int).repeat(sizes)
        parts[0] = starts + np.concatenate(list(map(np.arange, sizes)))
    return Recipe(source, *(np.broadcast_to(part, source.shape) for part in parts))


def _times(recipe: Recipe, factor: float) -> Recipe:
    return Recipe(*recipe[:2], *(part * float(factor) for part in recipe[2:]))


def _concatenate(recipes: Sequence[Recipe]) -> Recipe:
    return Recipe(*(np.concatenate(parts, axis=-1) for parts in zip(*recipes, strict=True)))


def _stretched(own: Sequence[int], sides: Sequence[int]) -> tuple[np.ndarray, ...]:
    """The rows and columns that repeat a picture of its `own` sides until it has these."""
    return np.ix_(*(np.arange(side) * n // side for n, side in zip(own, sides, strict=True)))


def _resized(recipe: Recipe, space: Box, sides: Sequence[int]) -> Recipe:
    places = _stretched(picture_sides(space), sides)
    return Recipe(*(channels_last(part.reshape(space.shape))[places] for part in recipe))


def _in_blocks(recipe: Recipe, sides: Sequence[int], owner: str) -> Recipe:
    blocks = np.clip(np.array(sides) // _SMALLEST_BLOCK, 1, _MOST_BLOCKS)
    count = len(recipe.source)
    channels = -(-count // blocks.prod())
    if channels * math.prod(sides) > _MAX_NUMBERS:
        raise UserError(
            f"{owner} has {count:,} numbers beside its picture, too many to join with it; choose "
            "fewer entries with --observation_keys."
        )
    total = channels * blocks.prod()
    owners = (np.arange(total) * count // total).reshape(channels, *blocks)
    places = np.moveaxis(owners, 0, -1)[_stretched(blocks, sides)]
    return Recipe(*(part[places] for part in recipe))
