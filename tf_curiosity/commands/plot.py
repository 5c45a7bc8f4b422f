"""The `plot` command: our runs and the originals' logs, with the seeds of a setting as one line."""

import collections
import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tf_curiosity.commands.agents import read_settings
from tf_curiosity.config.commands import PlotSettings
from tf_curiosity.config.settings import as_text
from tf_curiosity.errors import UserError
from tf_curiosity.legacy.curves import Curve, read_curve
from tf_curiosity.legacy.tables import NoColumnError
from tf_curiosity.runs.files import check_writable, staged
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.progress import say, warn
from tf_curiosity.studies.plots import draw_figure, with_seeds

_MONITORS = "*monitor.*"
# A folder's logs, best first. Printed tables come last, as their numbers are rounded.
_LOGS = (
    *("progress.csv", "logs/progress.csv", "data.csv", "progress.json", "progress.txt"),
    *("*monitor.csv", "*monitor.json", "log.txt", "debug.log"),
)
_SEED = re.compile(r"(?i)[-_]?seed[-_=]?\d+|_s\d+(?=/|$)|(?<!\de)[-_]\d$|(?<=/)\d+$")


class _Run(NamedTuple):
    files: list[Path]
    label: str  # the user's own, if any
    name: str  # its algorithm, or else its path without the seed
    flags: dict[str, str]  # of a run folder: those that make its setting


def plot(sources: Sequence[str], settings: PlotSettings) -> Path:
    if not sources:
        raise UserError("`plot` needs something to draw; name run folders or logs.")
    output = Path(settings.output).expanduser()
    check_writable("--output", output)
    runs = _merge_monitors([_find(source, settings) for source in sources])

    lines: dict[str, list[Curve]] = collections.defaultdict(list)
    empty = []
    for run, label in zip(runs, _labels(runs), strict=True):
        curve = read_curve([file for file in run.files if file.exists()], settings.y, settings.x)
        if curve.steps.size:
            lines[label].append(curve)
        else:
            empty.append(run)
    if not lines:
        fix = "train on first" if runs[0].flags else "name a log that has one, or choose with --y"
        raise UserError(f"{runs[0].files[0]} has no {settings.y or 'return'} yet; {fix}.")
    for run in empty:
        warn(f"{run.files[0]} has no {settings.y or 'return'} yet, and is left out.")

    with staged(output) as draft:
        draw_figure(lines, settings, draft)
    for label, curves in lines.items():
        last = max(curve.steps[-1] for curve in curves)
        end = f"{settings.x or 'step'} {last:,.0f}"
        say(f"{with_seeds(label, curves)}: {curves[0].column} up to {end}")
    say(f"Plot: {output}")
    return output


def _find(source: str, settings: PlotSettings) -> _Run:
    label, _, rest = ("", "", source) if os.path.lexists(source) else source.partition("=")
    label, path = (label, Path(rest).expanduser()) if rest else ("", Path(source).expanduser())
    if not path.exists():
        raise UserError(f"{path} does not exist; name a run folder or a log.")
    path = Path(os.path.abspath(path))
    folder = RunFolder(path if path.is_dir() else path.parent)
    if folder.exists() and path in (folder.path, folder.progress):
        fixed = read_settings(folder).fixed_values()
        flags = {name: as_text(value) for name, value in fixed.items() if name != "seed"}
        return _Run([folder.progress], label, folder.algorithm(), flags)

    files = _log_in(path, settings) if path.is_dir() else [path]
    if files[0].match(_MONITORS):
        return _Run(files, label, f"{_SEED.sub('', str(files[0].parent))}/monitor", {})
    stem = folder.path if path in (folder.path, folder.progress) else path.with_suffix("")
    return _Run(files, label, _SEED.sub("", str(stem)), {})


def _log_in(folder: Path, settings: PlotSettings) -> list[Path]:
    """The best that has a curve: baselines leaves some empty, and others without a return."""
    logs = [files for pattern in _LOGS if (files := sorted(folder.glob(pattern)))]
    if not logs:
        raise UserError(
            f"{folder} holds no progress.csv or other log; name a run's folder or a log."
        )
    for files in logs if len(logs) > 1 else []:
        with contextlib.suppress(NoColumnError):
            if read_curve(files, settings.y, settings.x).steps.size:
                return files
    return next((files for files in logs if files[0].stat().st_size), logs[0])


def _merge_monitors(runs: list[_Run]) -> list[_Run]:
    """Those of one folder are the environments of one run. A log named twice counts once."""
    merged: dict[tuple[str, Path], _Run] = {}
    for run in runs:
        first = run.files[0]
        key = run.label, first.with_name(_MONITORS) if first.match(_MONITORS) else first
        earlier = merged[key].files if key in merged else []
        merged[key] = run._replace(files=sorted({*earlier, *run.files}))
    return list(merged.values())


def _labels(runs: list[_Run]) -> list[str]:
    """Runs get the same label if they differ only in their seeds."""
    paths = {Path(run.name) for run in runs if not (run.flags or run.label)}

    def label(run: _Run) -> str:
        if not run.flags:
            parts = Path(run.name).parts
            ends = (Path(*parts[-count:]) for count in range(1, len(parts) + 1))
            clear = (
                e for e in ends if sum(p.parts[-len(e.parts) :] == e.parts for p in paths) == 1
            )
            return str(next(clear, run.name))
        alike = [other.flags for other in runs if other.name == run.name and not other.label]
        differing = [k for k in run.flags if k != "env" and len({each[k] for each in alike}) > 1]
        return " ".join([run.name, run.flags["env"], *(f"{k}={run.flags[k]}" for k in differing)])

    return [run.label or label(run) for run in runs]
