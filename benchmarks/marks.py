"""What the learning benchmarks share: training for a log, and checking logs against pass marks."""

import argparse
import contextlib
import csv
import io
import json
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import tf_curiosity

HERE = Path(__file__).parent

Mark = tuple[str, np.ndarray, float, float]  # a name, our values by seed, and the bounds on them


def wants_training(description: str | None) -> bool:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--check", action="store_true", help="only read the logs in logs/")
    return not parser.parse_args().check


def train(algorithm: str, run: str, seed: int, **flags: object) -> None:
    with tempfile.TemporaryDirectory() as logdir:
        tf_curiosity.train(algorithm, seed=seed, logdir=logdir, **flags)
        shutil.copy(Path(logdir, "progress.csv"), HERE / "logs" / f"{algorithm}_{run}_{seed}.csv")


def returns(algorithm: str, column: str, log: str | None, **flags: object) -> list[float]:
    """Trains quietly. With a `log`, the steps and that column are kept under that name."""
    with tempfile.TemporaryDirectory() as logdir, contextlib.redirect_stdout(io.StringIO()):
        run = tf_curiosity.train(algorithm, logdir=logdir, **flags)
        rows = list(csv.DictReader((run / "progress.csv").read_text().splitlines()))
    if log:
        lines = [f"env_steps,{column}", *(f"{row['env_steps']},{row[column]}" for row in rows)]
        (HERE / "logs" / f"{log}.csv").write_text("\n".join(lines) + "\n")
    return [float(row[column]) for row in rows]


def ours(algorithm: str, run: str, column: str) -> np.ndarray:
    """[seed, iteration]"""
    paths = sorted(HERE.glob(f"logs/{algorithm}_{run}_?.csv"))
    logs = [csv.DictReader(path.read_text().splitlines()) for path in paths]
    return np.array([[float(row[column] or "nan") for row in log] for log in logs])


def original(algorithm: str, runs: Iterable[str], column: str) -> np.ndarray:
    """[run and seed, iteration]"""
    logs = json.loads((HERE / "originals" / f"{algorithm}.json").read_text())["runs"]
    return np.array([log[column] for run in runs for log in logs[run]["seeds"].values()], float)


# A few runs understate the spread. So a range is widened by its width on each side, and a factor,
# which spans the original's lowest run to its highest, counts from their median.
def in_range(name: str, values: np.ndarray, originals: np.ndarray) -> Mark:
    low, high = originals.min(), originals.max()
    return name, values, 2 * low - high, 2 * high - low


def within_factor(name: str, values: np.ndarray, originals: np.ndarray, factor: float) -> Mark:
    ratios = values / np.median(originals, axis=0)
    return f"{name} over the original's median", ratios, 1 / factor, factor


def report(title: str, marks: Iterable[Mark]) -> None:
    print(title)
    for name, values, low, high in marks:
        met = ((low <= values) & (values <= high)).reshape(len(values), -1).all(axis=1)
        print(
            f"  {'met   ' if met.all() else 'MISSED'} {met.sum()} of {len(met)} seeds: {name} is "
            f"{values.min():.3g} to {values.max():.3g} (allowed: {low:.3g} to {high:.3g})"
        )
