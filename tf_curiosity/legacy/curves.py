"""A learning curve from our logs or the originals', with agent steps on its axis."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tf_curiosity.legacy.jobs import Axis, counted_steps, is_reordered, monitor_steps
from tf_curiosity.legacy.tables import LogTable

# Best first. Our logs also have their original's return, which compares like with like.
_STEPS = (
    *("env_steps", "TotalEnvSteps", "misc/total_timesteps", "total_timesteps", "TimestepsSoFar"),
    *("time/total_timesteps", "total/steps", "TotalEnvInteracts", "frames", "step", "tcount"),
    "steps",
)
_RETURNS = (
    *("Evaluation/AverageReturn", "AverageReturn", "eprewmean", "eprew", "episode_return"),
    *("mean_reward", "mean 100 episode reward", "mean_episode_reward", "rollout/return"),
    *("ep_reward_mean", "rollout/ep_rew_mean", "eval/mean_reward", "AverageEpRet"),
)
_OF_EPISODES = "r", "return"  # of a monitor.csv, and of our episodes.csv
_BEFORE_AN_EPISODE = "n_updates", "time/total_timesteps"  # Such logs add their return later.
_RECENT_EPISODES = 100


class Curve(NamedTuple):
    steps: np.ndarray  # rising
    values: np.ndarray  # all finite
    column: str


def read_curve(paths: Sequence[Path], column: str = "", x: str = "") -> Curve:
    """One run's: from its log, or from the monitor.csv of each of its environments."""
    tables = [LogTable(path, [*_STEPS, "n_updates", "l", *filter(None, [x])]) for path in paths]
    if not (tables := [table for table in tables if table.names]):
        return Curve(np.empty(0), np.empty(0), column)
    steps, jobs = _axis(tables, x)
    if not column or (column.lower() == "episode_return" and column not in tables[0]):
        column = _return_column(tables)
    if not column:
        return Curve(np.empty(0), np.empty(0), column)

    values = np.concatenate([table.column(column) for table in tables])
    order = np.argsort(steps, kind="stable")
    order = order[np.isfinite(steps[order]) & np.isfinite(values[order])]
    steps, values = steps[order], values[order]
    if any(name in tables[0] for name in _OF_EPISODES):
        by_job = np.split(values, np.flatnonzero(np.diff(jobs[order])) + 1)
        values = np.concatenate([recent_means(each, _RECENT_EPISODES) for each in by_job])
    return Curve(steps, values, column)


def _return_column(tables: Sequence[LogTable]) -> str:
    """Empty if no episode has ended yet."""
    present = [name for name in (*_RETURNS, *_OF_EPISODES) if name in tables[0]]
    if not present and not any(name in tables[0] for name in _BEFORE_AN_EPISODE):
        raise tables[0].lacks("returns", "--y")
    filled = (name for name in present for each in tables if np.isfinite(each.column(name)).any())
    return next(filled, "")


def _axis(tables: Sequence[LogTable], x: str) -> Axis:
    if not x and "l" in tables[0]:
        return monitor_steps(tables)
    counts = [table.column(x) if x else _steps(table) for table in tables]
    if len(tables) > 1 or all(name in tables[0] for name in ("step", "return", "rooms")):
        # Environments and ranks take turns in these, so that a fall is no new job.
        steps = np.concatenate(counts)
        return Axis(steps, np.zeros(len(steps)))
    return counted_steps(counts[0])


def _steps(table: LogTable) -> np.ndarray:
    name = next((name for name in _STEPS if name in table), "")
    if name in ("", "tcount") and (size := _steps_per_update(table)):
        return size * table.column("n_updates")
    # In a table of episodes, `steps` is the length of each.
    if not name or (name == "steps" and not _counts_on(table.column(name))):
        raise table.lacks("steps", "--x")
    return table.column(name)


def _counts_on(values: np.ndarray) -> bool:
    rises = int(np.count_nonzero(np.diff(values) > 0))
    return 2 * rises >= len(values) - 1 and not is_reordered(values)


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


def recent_means(values: np.ndarray, count: int) -> np.ndarray:
    """Each value's mean with those before it, `count` in all."""
    if count == 1:  # Sums would round them.
        return values
    sums, ends = np.concatenate([[0], np.cumsum(values)]), np.arange(1, len(values) + 1)
    starts = np.maximum(ends - min(count, len(values)), 0)
    return (sums[ends] - sums[starts]) / (ends - starts)
