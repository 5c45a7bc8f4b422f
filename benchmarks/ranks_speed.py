"""Two ranks of one core each beside one rank on one core. Further flags go to `train`."""

import argparse
import csv
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from speed import RND

ITERATIONS = 4


def train(num_ranks: int, flags: list[str]) -> list[dict[str, str]]:
    """Its rows from the second on."""
    cores = sorted(os.sched_getaffinity(0))[:num_ranks]
    with tempfile.TemporaryDirectory() as logdir:
        command = [sys.executable, "-m", "tf_curiosity", "train", *RND, "--policy=cnn"]
        command += [f"--num_ranks={num_ranks}", "--device=cpu", f"--logdir={logdir}"]
        command += [f"--num_timesteps={ITERATIONS * num_ranks * 32 * 128}", "--num_env=32"]
        subprocess.run(
            [*command, *flags],
            check=True,
            capture_output=True,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        )
        return list(csv.DictReader(Path(logdir, "progress.csv").read_text().splitlines()))[1:]


def main() -> None:
    _, further = argparse.ArgumentParser(description=__doc__).parse_known_args()
    speeds = []
    for count in 1, 2:
        rows = train(count, further)
        speeds.append(statistics.harmonic_mean(float(row["steps_per_second"]) for row in rows))
        seconds = (
            statistics.fmean(float(row[f"wait_{name}"]) for row in rows)
            for name in ("step", "policy_inference", "update")
        )
        line = "{:.1f} s an iteration, {:.1f} s acting and {:.1f} s updating".format(*seconds)
        print(f"{count}: {speeds[-1]:.0f} steps/s; {line}", flush=True)
    print(f"Two ranks make {speeds[1] / speeds[0]:.2f} times the steps of one.")


if __name__ == "__main__":
    main()
