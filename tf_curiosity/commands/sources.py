"""From the paths given to `plot` and `compare` to runs and their curves."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tf_curiosity.commands.agents import read_settings
from tf_curiosity.config.studies import CurveSettings
from tf_curiosity.errors import UserError
from tf_curiosity.legacy.curves import Curve, read_curve, recent_means
from tf_curiosity.legacy.tables import NoColumnError
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.studies.grid import LOCK, OUTPUT
from tf_curiosity.studies.groups import Source, by_numbers

_MONITORS = "*monitor.*"
# A folder's logs, best first. Printed tables come last, as their numbers are rounded.
_LOGS = (
    *("progress.csv", "logs/progress.csv", "data.csv", "progress.json", "progress.txt"),
    *("*monitor.csv", "*monitor.json", "log.txt", "debug.log"),
)
_MAX_DEPTH = 3  # of a run below the folder that was named


def find_sources(arguments: Sequence[str], settings: CurveSettings) -> list[Source]:
    """A folder's monitors are the environments of one run. A log named twice counts once."""
    merged: dict[tuple[str, Path], Source] = {}
    for source in (each for argument in arguments for each in _find(argument, settings)):
        first = source.files[0]
        log = first.parent.resolve() / _MONITORS if source.kind == "monitor" else first.resolve()
        earlier = merged.setdefault((source.label, log), source)
        files = {file.resolve(): file for file in [*source.files, *earlier.files]}
        merged[source.label, log] = earlier._replace(files=sorted(files.values()))
    if not merged:
        raise UserError(f"{arguments[0]} is a run's output; name its folder, or the study's.")
    return list(merged.values())


def read_curves(
    sources: Sequence[Source], settings: CurveSettings, column: str = ""
) -> tuple[list[tuple[Source, Curve]], list[str]]:
    """Those that have one, and a line for each that has none yet. --y overrides `column`."""
    found, empty, missing = [], [], []
    for source in sources:
        files = [file for file in source.files if file.exists()]
        try:
            curve = read_curve(files, settings.y or column, settings.x)
        except NoColumnError as error:
            if not source.settings:
                raise
            missing.append(error)  # Our logs get a column with its first value.
            curve = Curve(np.empty(0), np.empty(0), "")
        if curve.steps.size:
            found.append(
                (source, curve._replace(values=recent_means(curve.values, settings.smooth)))
            )
        else:
            empty.append(f"{source.files[0]} has no {settings.y or 'return'} yet")
    if not found:
        fix = "train on first" if sources[0].settings else "name a log that has one, or give --y"
        raise missing[0] if missing else UserError(f"{empty[0]}; {fix}.")
    return found, [f"{line}, and is left out." for line in empty]


def _find(argument: str, settings: CurveSettings) -> list[Source]:
    label, _, rest = argument.partition("=")
    # A sweep's folders have = in their names, so a path that is only mistyped may have one too.
    if not rest or os.path.lexists(os.path.expanduser(argument)) or _is_in_study(label):
        label, rest = "", argument
    path = Path(rest).expanduser()
    if path.suffix == OUTPUT and (path.parent / LOCK).exists():  # as a shell's STUDY/* brings it
        return []
    if not path.exists():
        raise UserError(f"{path} does not exist; name a study, a run folder or a log.")
    path = Path(os.path.abspath(path))
    places = list(_runs_in(path, _MAX_DEPTH)) if path.is_dir() else [path]
    if not places:
        raise UserError(
            f"{path} holds no progress.csv or other log; name a study, a run's folder or a log."
        )
    return [_source(each, settings)._replace(label=label, in_study=each != path) for each in places]


def _is_in_study(path: str) -> bool:
    return os.sep in path and os.path.exists(Path(path).expanduser().parent / LOCK)


def _runs_in(folder: Path, depth: int) -> Iterator[Path]:
    if RunFolder(folder).exists() or (_logs_in(folder) and not (folder / LOCK).exists()):
        yield folder
    elif depth:
        for child in sorted(folder.iterdir(), key=lambda path: by_numbers(path.name)):
            if child.is_dir() and not child.name.startswith("."):
                yield from _runs_in(child, depth - 1)


def _source(path: Path, settings: CurveSettings) -> Source:
    run = RunFolder(path if path.is_dir() else path.parent)
    if run.exists() and path in (run.path, run.progress):
        ours = Source([run.progress], run.path, "progress")
        return ours._replace(algorithm=run.algorithm(), settings=read_settings(run))
    files = _best_log(path, settings) if path.is_dir() else [path]
    if files[0].match(_MONITORS):
        return Source(files, run.path, "monitor")
    if path.is_dir() or path.name in (*_LOGS, run.episodes.name):  # Its own name tells nothing.
        return Source(files, run.path, files[0].stem)
    return Source(files, path.with_suffix(""))


def _logs_in(folder: Path) -> list[list[Path]]:
    return [files for pattern in _LOGS if (files := sorted(folder.glob(pattern)))]


def _best_log(folder: Path, settings: CurveSettings) -> list[Path]:
    """The best that has a curve: baselines leaves some empty, and others without a return."""
    logs = _logs_in(folder)
    for files in logs if len(logs) > 1 else []:
        with contextlib.suppress(NoColumnError):
            if read_curve(files, settings.y, settings.x).steps.size:
                return files
    return next((files for files in logs if files[0].stat().st_size), logs[0])
