"""Which runs belong together, and the labels that tell them from the rest."""

import collections
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tf_curiosity.config.training import TrainSettings
from tf_curiosity.studies.grid import HORIZONS, flag_values, flags_named

_SEED = re.compile(r"(?i)[-_,]?seed[-_=]?\d+|_s\d+(?=/|$)|(?<!\de)[-_]\d$|(?<=/)\d+$")


class Source(NamedTuple):
    """One run: ours, or another library's."""

    files: list[Path]
    place: Path  # its folder, or else its file without the suffix
    kind: str = ""  # which of its folder's logs it is
    label: str = ""  # the user's own, if any
    in_study: bool = False  # If so, its label names the study, whose settings stay apart.
    algorithm: str = ""
    settings: TrainSettings | None = None


def telling_flags(sources: Sequence[Source]) -> list[dict[str, object]]:
    """For each, its origin and the flags that differ among that origin's runs on one task.

    A flag that only goes with the task, as many defaults do, is thus part of the task.
    """
    varied = {name for source in sources for name in flags_named(source.place.name)}
    names, origins, flags = _log_names(sources), [], []
    for source, name in zip(sources, names, strict=True):
        by_flags = source.settings and (source.in_study or not source.label)
        origin = {"label": source.label, "algorithm": source.algorithm if by_flags else ""}
        origins.append({k: x for k, x in (origin | {"log": name}).items() if x})
        flags.append(_setting(source.settings, varied) if source.settings and by_flags else {})

    differing: dict[str, set[str]] = collections.defaultdict(set)
    firsts: dict[object, object] = {}
    for origin, own in zip(origins, flags, strict=True):
        for name, value in own.items():
            if firsts.setdefault((str(origin), own["env"], name), value) != value:
                differing[str(origin)].add(name)
    return [
        origin | {name: value for name, value in own.items() if name in differing[str(origin)]}
        for origin, own in zip(origins, flags, strict=True)
    ]


def label_of(flags: dict[str, object], task: str = "") -> str:
    origin = [str(flags[name]) for name in ("label", "algorithm", "log") if name in flags]
    rest = [f"{k}={x}" for k, x in flags.items() if k not in ("label", "algorithm", "log")]
    return " ".join(filter(None, [*origin, task, *rest]))


def own_names(sources: Sequence[Source]) -> list[str]:
    """One for each run, with its seed."""
    return _short([source.place for source in sources], sources)


def by_numbers(text: str) -> list[str | float]:
    """A key by which 1e-6 equals 1e-06, and comes before 0.001."""
    parts = re.split(r"(\d+\.?\d*(?:e[-+]?\d+)?)", text)
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


def _setting(settings: TrainSettings, varied: set[str]) -> dict[str, object]:
    """The flags that shape the results, and any others that a sweep varied."""
    aside = {"seed", *(settings.free_to_change - varied)}
    values = flag_values(settings)
    if settings.init_from and "init_from" not in varied:  # Each seed may start from its own.
        values["init_from"] = _SEED.sub("", os.path.normpath(settings.init_from))
    if not getattr(settings, "decays", bool)():  # Then a horizon only repeats the first length.
        aside |= set(HORIZONS) - varied
    return {name: value for name, value in values.items() if name not in aside}


def _log_names(sources: Sequence[Source]) -> list[str]:
    """For logs with no flags or label: the same name if their paths differ only in the seed."""
    logs = [source for source in sources if not (source.settings or source.label)]
    places = {str(source.place) for source in logs}
    names = iter(_short([Path(_unseeded(str(log.place), places)) for log in logs], logs))
    return ["" if source.settings or source.label else next(names) for source in sources]


def _unseeded(place: str, others: set[str]) -> str:
    """A last number of several digits is a seed only if the others count up to it."""
    found = re.fullmatch(r"(.*[-_])([1-9]\d{1,3})", place)
    if found and all(f"{found[1]}{number}" in others for number in range(9, int(found[2]))):
        place = f"{found[1]}9"
    return _SEED.sub("", place)


def _short(places: list[Path], sources: Sequence[Source]) -> list[str]:
    """Each one's last parts, as few as tell it from the others."""
    kinds = collections.defaultdict(set)
    for place, source in zip(places, sources, strict=True):
        kinds[place].add(source.kind)
    ends = {p: [Path(*p.parts[-count:]) for count in range(1, len(p.parts) + 1)] for p in kinds}
    uses = collections.Counter(end for each in ends.values() for end in each)
    shortest = {p: next((end for end in ends[p] if uses[end] == 1), p) for p in kinds}
    return [
        str(shortest[place] / (source.kind if len(kinds[place]) > 1 else ""))
        for place, source in zip(places, sources, strict=True)
    ]
