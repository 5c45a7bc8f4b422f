"""Puts the jobs that were appended to one log after one another, on one axis of steps."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tf_curiosity.legacy.tables import LogTable

_CLOCK_SLIP = 0.01  # A time that falls by a smaller share is a clock that was set.


class Axis(NamedTuple):
    steps: np.ndarray  # of each row; nan for one that does not count
    jobs: np.ndarray  # each row's job, by a number that rises with the steps


class _Job(NamedTuple):
    rows: np.ndarray  # among those of all monitors
    start: float | None  # the time that its own title gives
    seconds: np.ndarray  # from its start to each episode's end


def is_reordered(values: np.ndarray) -> bool:
    """They fall too often for jobs: a spreadsheet has sorted the rows by something else."""
    values = values[np.isfinite(values)]
    return bool(len(values) < 3 * np.count_nonzero(np.diff(values) < 0))


def counted_steps(counts: np.ndarray) -> Axis:
    """A count that starts again goes on from the last. One that only goes back replaces rows."""
    steps, jobs = counts.copy(), np.zeros(len(counts))
    if is_reordered(counts):
        return Axis(steps, jobs)
    rows = np.flatnonzero(np.isfinite(counts))
    first, *later = np.split(rows, np.flatnonzero(np.diff(counts[rows]) < 0) + 1)
    offset = 0.0
    for job in later:
        earlier = steps[: job[0]]
        if counts[job[0]] <= np.unique(counts[first])[:2].mean():
            first, offset = job, np.nanmax(earlier)
            jobs[job[0] :] += 1
        else:  # It was resumed from a checkpoint.
            earlier[earlier >= counts[job[0]] + offset] = np.nan
        steps[job] += offset
    return Axis(steps, jobs)


def monitor_steps(tables: Sequence[LogTable]) -> Axis:
    """The steps of all episodes, of all environments, that had ended by then."""
    lengths = np.concatenate([table.column("l") for table in tables])
    offsets = np.cumsum([0, *(len(table.lines) for table in tables)])
    files = [_jobs(table, offset) for table, offset in zip(tables, offsets, strict=False)]

    ends, spans, latest = np.full(len(lengths), np.nan), [], 0.0
    for turn in range(max(map(len, files))):
        # The environments of a job that tells no time start together, after those before.
        after = latest
        for job in (jobs[turn] for jobs in files if turn < len(jobs)):
            start = after if job.start is None else job.start
            ends[job.rows] = start + job.seconds
            spans.append((start, start + job.seconds.max(), job.rows))
            latest = max(latest, spans[-1][1])

    numbers, number, latest = np.zeros(len(lengths)), 0, -np.inf
    for start, end, rows in sorted(spans, key=lambda span: span[:2]):
        number, latest = number + (start >= latest), max(latest, end)
        numbers[rows] = number
    lengths[np.isnan(ends)] = np.nan  # a row that was cut short
    order = np.lexsort([ends, numbers])
    steps = np.nancumsum(lengths[order])[np.argsort(order)]
    return Axis(np.where(np.isnan(lengths), np.nan, steps), numbers)


def _jobs(table: LogTable, offset: int) -> list[_Job]:
    """A monitor's `t` starts again with each job, and only some jobs write their `t_start`."""
    seconds = table.column("t")
    rows = np.flatnonzero(np.isfinite(seconds))
    seconds, lines = seconds[rows], table.lines[rows]
    starts: dict[int, float] = {}  # by a job's first row
    for line, title in table.titles.items():
        found = re.search(r"(?i)t_start\W+(\d+(?:[.,]\d+)?)", title)
        if found and (start := float(found[1].replace(",", "."))) not in starts.values():
            starts[int(np.searchsorted(lines, line))] = start
    falls = np.flatnonzero(seconds[1:] < seconds[:-1] * (1 - _CLOCK_SLIP)) + 1
    firsts = sorted({0, len(rows), *starts, *([] if is_reordered(seconds) else falls)})
    return [
        _Job(rows[first:end] + offset, starts.get(first), seconds[first:end])
        for first, end in itertools.pairwise(firsts)
    ]
