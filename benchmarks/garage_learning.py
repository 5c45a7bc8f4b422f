"""Do garage's algorithms learn as they do there? Each _quick preset, on seeds from 1 on."""

import argparse
import contextlib
import csv
import io
import tempfile

import numpy as np

import tf_curiosity

# An algorithm, flags beside its preset, and garage's result on each of its seeds.
RUNS = {
    "ddpg": ("ddpg", {}, [-141.4, -127.4, -166.2, -123.1, -152.3]),
    "td3": ("td3", {}, [-115.8, -131.5, -128.6, -181.0, -160.8]),
    "dqn": ("dqn", {}, [147.3, 190.4, 167.2, 158.2, 131.3]),
    "dqn_broadcast": ("dqn", {"loss": "broadcast"}, [9.2, 9.4, 9.5]),
    "ppo": ("ppo", {}, [200.0, 188.2, 196.0, 195.7, 197.9]),
    "trpo": ("trpo", {}, [182.8, 159.9, 192.8, 196.6, 188.8]),
    "reps": ("reps", {}, [75.8, 200.0, 111.6]),
    "reps_default": ("reps", {"epsilon": 0.5, "n_epochs": 12}, [25.9, 21.5, 13.0]),
}


def mean_of_last_three_returns(algorithm: str, **flags: object) -> float:
    with tempfile.TemporaryDirectory() as logdir, contextlib.redirect_stdout(io.StringIO()):
        run = tf_curiosity.train(algorithm, config=f"{algorithm}_quick", logdir=logdir, **flags)
        rows = list(csv.DictReader((run / "progress.csv").read_text().splitlines()))
    return float(np.mean([float(row["Evaluation/AverageReturn"]) for row in rows[-3:]]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=RUNS, help=", ".join(RUNS))
    parser.add_argument("--seeds", type=int, default=5, help="how many")
    options = parser.parse_args()
    for name in options.runs:
        algorithm, flags, originals = RUNS[name]
        seeds = range(1, options.seeds + 1)
        results = [mean_of_last_three_returns(algorithm, seed=seed, **flags) for seed in seeds]
        print(
            f"{'met   ' if np.median(results) >= min(originals) else 'MISSED'} {name}: median "
            f"{np.median(results):.0f} of {np.round(results)}; garage has {min(originals):.0f} to "
            f"{max(originals):.0f}"
        )
