"""A learning curve from our logs or the originals', with agent steps on its axis."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tf_curiosity.errors import UserError
from tf_curiosity.legacy.tables import LogTable

# Best first. Our logs also have their original's return, which compares like with like.
_STEPS = (
    *("env_steps", "TotalEnvSteps", "misc/total_timesteps", "total_timesteps", "TimestepsSoFar"),
    *("frames", "step", "tcount"),
)
_RETURNS = "Evaluation/AverageReturn", "eprewmean", "eprew", "episode_return", "mean_reward"
_OF_EPISODES = "r", "return"  # of a monitor.csv, and of our episodes.csv
_RECENT_EPISODES = 100


class Curve(NamedTuple):
    steps: np.ndarray  # rising
    values: np.ndarray  # all finite
    column: str


def read_curve(paths: Sequence[Path], column: str = "") -> Curve:
    """One run's: from its log, or from the monitor.csv of each of its environments."""
    tables = [LogTable(path, (*_STEPS, "n_updates", "l")) for path in paths]
    if not (tables := [table for table in tables if table.names]):
        return Curve(np.empty(0), np.empty(0), column)
    if not column or (column.lower() == "episode_return" and column not in tables[0]):
        column = _return_column(tables[0])
    if not column:
        return Curve(np.empty(0), np.empty(0), column)

    values = np.concatenate([table.column(column) for table in tables])
    steps = _monitor_steps(tables) if "l" in tables[0] else _steps(tables[0])
    order = np.argsort(steps, kind="stable")
    order = order[np.isfinite(steps[order]) & np.isfinite(values[order])]
    smooth = _recent_means if any(name in tables[0] for name in _OF_EPISODES) else np.asarray
    return Curve(steps[order], smooth(values[order]), column)


def _return_column(table: LogTable) -> str:
    """Empty if no episode has ended yet."""
    present = [name for name in (*_RETURNS, *_OF_EPISODES) if name in table]
    if not present and "n_updates" not in table:
        raise UserError(f"{table.path} has no column of returns; choose one with --y.")
    return next((name for name in present if np.isfinite(table.column(name)).any()), "")


def _steps(table: LogTable) -> np.ndarray:
    name = next((name for name in _STEPS if name in table), "tcount")
    if name == "tcount" and (size := _steps_per_update(table)):
        return size * table.column("n_updates")
    return table.column(name)


def _steps_per_update(table: LogTable) -> int:
    """RND and curiosity count only finished episodes' steps, but their speeds tell the rest."""
    if not all(name in table for name in ("n_updates", "tps")):
        return 0
    speeds, updates = table.column("tps"), table.column("n_updates")
    with np.errstate(all="ignore"):
        if "ups" in table:
            sizes = speeds / table.column("ups")
        elif "time_elapsed" in table:
            seconds = np.diff(table.column("time_elapsed"), prepend=0)
            sizes = np.where(np.diff(updates, prepend=0) == 1, speeds * seconds, np.nan)
        else:
            return 0
    if not (sizes := sizes[np.isfinite(sizes) & (sizes >= 1)]).size:
        return 0
    size = round(float(np.median(sizes)))
    finished = np.nanmax([0, *table.column("tcount")]) if "tcount" in table else 0
    # RND's speed is that of one rank, and its count that of all.
    return size * max(math.ceil(finished / (size * np.nanmax([1, *updates])) - 0.05), 1)


def _monitor_steps(tables: Sequence[LogTable]) -> np.ndarray:
    """The steps of all episodes, of all environments, that had ended by then."""
    ends = []
    for table in tables:
        start = re.search(r"t_start\W+(\d+\.?\d*)", "".join(table.title))
        ends.append(table.column("t") + (float(start[1]) if start else 0))
    order = np.argsort(np.concatenate(ends), kind="stable")
    lengths = np.concatenate([table.column("l") for table in tables])
    return np.nancumsum(lengths[order])[np.argsort(order)]


def _recent_means(values: np.ndarray) -> np.ndarray:
    sums, ends = np.concatenate([[0], np.cumsum(values)]), np.arange(1, len(values) + 1)
    starts = np.maximum(ends - _RECENT_EPISODES, 0)
    return (sums[ends] - sums[starts]) / (ends - starts)
