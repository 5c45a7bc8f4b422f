"""Training speed as a ratio to that of an earlier commit.

The two run in turn. On a machine whose speed wanders, --one_core runs both at once on the same
core, so that they meet the same disturbances.
"""

import argparse
import csv
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[1]
WORK = {
    "rnd": "--policy=cnn --num_env=16 --proportion_of_exp_used_for_predictor_update=0.25 "
    "--warmup_steps=128 --num_timesteps=16384",
    "curiosity": "--envs_per_process=8 --warmup_steps=500 --num_timesteps=12288",
    "td3": "--config=td3_quick",
    "ddpg": "--config=ddpg_quick",
    "dqn": "--config=dqn_quick",
    "ppo2": "--env=CartPole-v1 --num_env=8 --num_timesteps=163840 --log_interval=1",
}


def steps_per_second(source: Path, algorithm: str) -> float:
    """The median over a run's rows, after the first two, which compile."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["-m", "tf_curiosity", "train", algorithm, *WORK[algorithm].split()]
        subprocess.run(
            [sys.executable, *command, "--logdir=run"],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(source)},
            capture_output=True,
            check=True,
        )
        rows = list(csv.DictReader(Path(folder, "run/progress.csv").read_text().splitlines()))
    return statistics.median(float(row["steps_per_second"]) for row in rows[2:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("algorithms", nargs="*", default=list(WORK))
    parser.add_argument("--pairs", type=int, default=2)
    parser.add_argument("--one_core", action="store_true")
    arguments = parser.parse_args()
    if arguments.one_core:
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    runner = ThreadPoolExecutor(2 if arguments.one_core else 1)
    with tempfile.TemporaryDirectory() as folder, runner:
        archive = subprocess.check_output(["git", "archive", arguments.commit], cwd=ROOT)
        subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)
        for algorithm in arguments.algorithms:
            speeds: dict[Path, list[int]] = {ROOT: [], Path(folder): []}
            for pair in range(arguments.pairs):
                order = list(speeds)[:: -1 if pair % 2 else 1]
                runs = {x: runner.submit(steps_per_second, x, algorithm) for x in order}
                for source, run in runs.items():
                    speeds[source].append(round(run.result()))
            now, then = speeds.values()
            print(f"{algorithm}: {sum(now) / sum(then):.2f}, from {now} and {then}", flush=True)


if __name__ == "__main__":
    main()
