"""Train RND as the original was run for originals/rnd.json, and check its pass marks.

Logs go to logs/. With --check, those already there are checked without training again.
"""

import argparse
import csv
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import tf_curiosity

HERE = Path(__file__).parent
ORIGINAL = json.loads((HERE / "originals" / "rnd.json").read_text())["runs"]
SEEDS = (0, 1, 2)
MONTEZUMA = {
    "num_env": 8,
    "gamma_ext": 0.999,
    "proportion_of_exp_used_for_predictor_update": 0.25,
    "warmup_steps": 1280,
    "num_timesteps": 16 * 1024,
}
RUNS = {
    "montezuma_cnn": MONTEZUMA | {"policy": "cnn"},
    "montezuma_rnn": MONTEZUMA | {"policy": "rnn"},
    "breakout_cnn": {"config": "rnd_breakout_quick"},
}
AT_FIRST_ITERATION = ("rewintmean_norm", "retintmean", "advstd", "rewintmean_unnorm")
# The factor within which the original's six runs agree, and the iteration from which they do.
FACTORS = {
    "opt_ent": (1.05, 1),
    "retintmean": (1.7, 1),
    "rewintmean_norm": (1.7, 1),
    "advstd": (1.9, 1),
    "rewintmean_unnorm": (2.1, 1),
    "vpredintmean": (1.8, 4),
}

Mark = tuple[str, np.ndarray, float, float]  # a name, our values, and the bounds on them


def log_path(run: str, seed: int) -> Path:
    return HERE / "logs" / f"rnd_{run}_{seed}.csv"


def ours(run: str, column: str) -> np.ndarray:
    """[seed, iteration]"""
    logs = [csv.DictReader(log_path(run, seed).read_text().splitlines()) for seed in SEEDS]
    return np.array([[float(row[column]) for row in log] for log in logs])


def montezuma_marks(run: str) -> Iterator[Mark]:
    def original(column: str) -> np.ndarray:
        runs = ORIGINAL["montezuma_cnn"], ORIGINAL["montezuma_rnn"]
        return np.array([log[column] for each in runs for log in each["seeds"].values()])

    # Six runs understate the spread. So a range is widened by its width on each side, and a
    # factor, which spans the original's lowest run to its highest, counts from their median.
    for column in AT_FIRST_ITERATION:
        low, high = original(column)[:, 0].min(), original(column)[:, 0].max()
        yield f"{column} at iteration 1", ours(run, column)[:, 0], 2 * low - high, 2 * high - low
    for column, (factor, start) in FACTORS.items():
        ratios = (ours(run, column) / np.median(original(column), axis=0))[:, start - 1 :]
        yield f"{column} over the original's median", ratios, 1 / factor, factor
    bounds = (0.13, 0.52) if run == "montezuma_cnn" else (-0.1, 0.1)
    yield "ev_int, mean of iterations 13 to 16", ours(run, "ev_int")[:, 12:].mean(axis=1), *bounds


def breakout_marks(run: str) -> Iterator[Mark]:
    returns, bonus = ours(run, "eprew"), ours(run, "rewintmean_unnorm")
    yield "eprew at iteration 70", returns[:, 69], 3.0, np.inf
    yield "best eprew within 70,000 steps", np.nanmax(returns[:, :68], axis=1), 3.5, np.inf
    # The original's log has every fifth iteration.
    yield "ev_ext from iteration 40", ours(run, "ev_ext")[:, 39::5], 0.6, 1.0
    yield "opt_ent from iteration 40", ours(run, "opt_ent")[:, 39::5], 0.6, 1.3
    yield "rewintmean_unnorm, iteration 70 over 5", bonus[:, 69] / bonus[:, 4], 0.0, 0.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    if not parser.parse_args().check:
        for run, flags in RUNS.items():
            for seed in SEEDS:
                with tempfile.TemporaryDirectory() as logdir:
                    tf_curiosity.train("rnd", seed=seed, logdir=logdir, **flags)
                    shutil.copy(Path(logdir, "progress.csv"), log_path(run, seed))

    missed = 0
    for run in RUNS:
        print(run)
        marks = breakout_marks if run.startswith("breakout") else montezuma_marks
        for name, values, low, high in marks(run):
            met = low <= values.min() and values.max() <= high
            missed += not met
            print(
                f"  {'met   ' if met else 'MISSED'} {name}: {values.min():.3g} to "
                f"{values.max():.3g} (allowed: {low:.3g} to {high:.3g})"
            )
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
