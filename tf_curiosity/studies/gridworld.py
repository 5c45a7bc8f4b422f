"""Action balance's tabular experiment, with its tables and plot."""

import csv
import itertools
import statistics
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tf_curiosity.algorithms.action_balance.grid_settings import Cell, GridSettings
from tf_curiosity.algorithms.action_balance.grid_world import SIDE, STEPS_BETWEEN_NOTES, Run
from tf_curiosity.config import flagfiles
from tf_curiosity.runs.progress import say


class Coverage:
    """The mean and deviation over runs. One that has reached its goal keeps its last share."""

    def __init__(self) -> None:
        self._runs, self._sums = 0, np.zeros((2, 1))

    def add(self, run: Run) -> None:
        rates = np.array(run.seen_rates[: -(-run.steps // STEPS_BETWEEN_NOTES)])
        both = self._sums, np.stack([rates, rates**2])
        length = max(each.shape[1] for each in both)
        self._sums = np.add(*(np.pad(x, [(0, 0), (0, length - x.shape[1])], "edge") for x in both))
        self._runs += 1

    def series(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        mean, mean_square = self._sums / self._runs
        steps = STEPS_BETWEEN_NOTES * np.arange(1, len(mean) + 1)
        return steps, mean, np.sqrt(np.maximum(mean_square - mean**2, 0))


def run_experiment(settings: GridSettings, folder: Path) -> None:
    (folder / "flags.cfg").write_text(flagfiles.dumps(settings), encoding="utf-8")
    rows, coverages = [], {}
    for label, goal in settings.goals().items():
        coverages[label] = Coverage()
        rows += _play_runs(settings, label, goal, coverages[label], folder)
    _write(folder / "runs.csv", "goal run steps reached_goal cells_seen", rows)
    series = (
        (k, *row) for k, each in coverages.items() for row in zip(*each.series(), strict=True)
    )
    _write(folder / "coverage.csv", "goal step mean_seen_rate std_seen_rate", series)
    _plot(coverages, folder / "coverage.png")


def _play_runs(
    settings: GridSettings, label: str, goal: Cell | None, coverage: Coverage, folder: Path
) -> list[tuple[str, int, int, int, int]]:
    draw = np.random.RandomState(settings.seed).random_sample  # the original's own stream
    rows = []
    for index in range(settings.run_times):
        run = Run(settings, goal, draw)
        reached = run.play()
        coverage.add(run)
        rows.append((label, index, run.steps, int(reached), len(run.departures)))
        say(f"Goal {label}, run {index}: {run.steps:,} steps, {len(run.departures):,} cells")
        if settings.log_run_index in (-1, index):
            _write_run(run, folder / f"goal_{label}_run_{index}")
    say(f"Goal {label}: a mean of {statistics.fmean(row[2] for row in rows):,.1f} steps")
    return rows


def _write_run(run: Run, folder: Path) -> None:
    folder.mkdir()
    steps = (min(STEPS_BETWEEN_NOTES * note, run.steps) for note in itertools.count(1))
    _write(folder / "coverage.csv", "step seen_rate", zip(steps, run.seen_rates, strict=False))
    cells = itertools.product(range(SIDE), range(SIDE))
    board = ((*cell, run.departures[cell], sum(run.table[cell].advantages)) for cell in cells)
    _write(folder / "board.csv", "x y departures advantage_sum", board)


def _write(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(itertools.chain([header.split()], rows))


def _plot(coverages: dict[str, Coverage], path: Path) -> None:
    from matplotlib.figure import Figure  # It takes a second, which --help should not.

    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    for label, coverage in coverages.items():
        steps, mean, std = coverage.series()
        axes.plot(steps, mean, label=f"goal {label}")
        axes.fill_between(steps, mean - std, mean + std, alpha=0.2)
    axes.set(xlabel="Steps", ylabel="Share of cells seen", title="Mean and deviation over the runs")
    axes.legend()
    figure.savefig(path, dpi=120)
