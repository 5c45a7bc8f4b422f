"""Training speed and memory, beside the original's. See docs/performance.md."""

import argparse
import contextlib
import csv
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from tf_curiosity.features.options import FEATURE_SPACES

RND = [
    "rnd",
    "--num_env=16",
    "--proportion_of_exp_used_for_predictor_update=0.25",
    "--warmup_steps=128",
]
CURIOSITY = ["curiosity", "--warmup_steps=500"]


class Work(NamedTuple):
    arguments: list[str]
    steps_per_iteration: int
    iterations: int
    original: float = math.nan  # its agent steps/s for each GFLOP/s, where that was measured


WORK = {
    "rnd_cnn": Work([*RND, "--policy=cnn"], 2048, 10, 0.48),
    "rnd_gru": Work([*RND, "--policy=rnn"], 2048, 10, 0.43),
    "curiosity_none": Work([*CURIOSITY, "--envs_per_process=8"], 1024, 20, 0.82),
}
HEADLINE = list(WORK)
WORK["rnd_bfloat16"] = Work([*RND, "--policy=cnn", "--precision=bfloat16"], 2048, 10, 0.48)
WORK["rnd_paper"] = Work(["rnd", "--config=rnd_paper", "--warmup_steps=128"], 128 * 128, 2)
# A game in which most of the screen moves.
WORK["rnd_beam_rider"] = Work([*RND, "--policy=cnn", "--env=BeamRiderNoFrameskip-v4"], 2048, 10)
for space in FEATURE_SPACES:
    flags = [*CURIOSITY, f"--feat_learning={space}"]
    WORK.setdefault(f"curiosity_{space}", Work([*flags, "--envs_per_process=8"], 1024, 3))
    # For the memory at the default 128 environments, which further epochs do not add to.
    WORK[f"memory_{space}"] = Work([*flags, "--nepochs=1"], 128 * 128, 1)
# Epochs of two cycles, with no evaluation. There is about a gradient step for each agent step.
PONG = ["--steps_per_epoch=2", "--min_buffer_size=500", "--evaluation_episodes=0"]
WORK["dqn_pong"] = Work(["dqn", "--config=dqn_pong", *PONG], 1008, 3)
# For the memory with a full replay.
WORK["memory_pong"] = Work(
    [
        "dqn",
        "--config=dqn_pong",
        "--n_train_steps=1",
        "--evaluation_episodes=25",
        "--max_episode_length_eval=10",
    ],
    10_080,
    6,
)


class Measurement(NamedTuple):
    steps_per_second: float
    gflops: float
    megabytes: list[float]  # the peak of each iteration, over all processes


def peak_gflops() -> float:
    command = [sys.executable, Path(__file__).with_name("matmul_peak.py")]
    return float(subprocess.run(command, check=True, capture_output=True).stdout)


def resident_megabytes(process: psutil.Process) -> float:
    """Pages that processes share are counted in each, so this errs high."""
    with contextlib.suppress(psutil.NoSuchProcess):
        return sum(p.memory_info().rss for p in [process, *process.children()]) / 1e6
    return 0.0


def measure(work: Work, device: str = "cpu") -> Measurement:
    before = peak_gflops()
    with tempfile.TemporaryDirectory() as logdir:
        command = [sys.executable, "-m", "tf_curiosity", "train", *work.arguments]
        command += [f"--num_timesteps={work.steps_per_iteration * work.iterations}"]
        command += [f"--device={device}", f"--logdir={logdir}"]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL)
        log, peaks = Path(logdir, "progress.csv"), {}
        while process.poll() is None:
            done = len(log.read_text().splitlines()[1:]) if log.exists() else 0
            peaks[done] = max(peaks.get(done, 0), resident_megabytes(process))
            time.sleep(0.25)
        if process.returncode:
            sys.exit("Training failed.")
        rows = list(csv.DictReader(log.read_text().splitlines()))
    # The first iteration compiles. The machine is credited with the better of two readings.
    speed = statistics.harmonic_mean(float(row["steps_per_second"]) for row in rows[1:] or rows)
    return Measurement(speed, max(before, peak_gflops()), list(peaks.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", default=HEADLINE, help=", ".join(WORK))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu")
    options = parser.parse_args()
    if options.device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""

    print("work                  steps/s  GFLOP/s  ratio  times original  peak MB  MB by iteration")
    for _ in range(options.repeats):
        for name in options.work:
            speed, gflops, megabytes = measure(WORK[name], options.device)
            ratio = speed / gflops
            print(
                f"{name:20}{speed:9.0f}{gflops:9.0f}{ratio:7.2f}{ratio / WORK[name].original:16.2f}"
                f"{max(megabytes):9.0f}  {' '.join(f'{each:.0f}' for each in megabytes)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
