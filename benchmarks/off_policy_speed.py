"""Gradient steps/s over the whole loop, beside SBX and Stable-Baselines3.

The peers need an environment of their own, which `make .venv-peers/.ready` builds.
"""

import argparse
import csv
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ALGORITHMS = "ddpg", "td3", "dqn"
CYCLES = {"ours": 200, "sbx": 200, "stable_baselines3": 20}  # timed, after 20 that are not
CYCLES_PER_ROW = 10


def ours(algorithm: str) -> float:
    flags = ["--buffer_batch_size=64", "--min_buffer_size=1600", "--evaluation_episodes=0"]
    if algorithm == "dqn":  # as the peers have it
        flags += ["--nodouble_q", "--decay_ratio=0.1", "--capacity_in_transitions=1e6"]
    timed_rows = CYCLES["ours"] // CYCLES_PER_ROW
    with tempfile.TemporaryDirectory() as logdir:
        command = [sys.executable, "-m", "tf_curiosity", "train", algorithm, *flags]
        command += [f"--config={algorithm}_quick", f"--n_epochs={timed_rows + 2}"]
        subprocess.run([*command, f"--logdir={logdir}"], check=True, stdout=subprocess.DEVNULL)
        rows = list(csv.DictReader(Path(logdir, "progress.csv").read_text().splitlines()))
    # There is a gradient step for every two agent steps.
    return statistics.harmonic_mean(float(r["steps_per_second"]) for r in rows[-timed_rows:]) / 2


def peer(python: str, library: str, algorithm: str) -> float:
    script = Path(__file__).with_name("off_policy_peer.py")
    command = [python, script, library, algorithm, str(CYCLES[library])]
    return float(subprocess.run(command, check=True, capture_output=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("python", help="the Python that has the peers")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""

    print("        ours     SBX     SB3  ours/SBX")
    for _ in range(options.repeats):
        for algorithm in ALGORITHMS:
            speed = ours(algorithm)
            sbx, sb3 = (peer(options.python, name, algorithm) for name in list(CYCLES)[1:])
            print(f"{algorithm:4}{speed:8.0f}{sbx:8.0f}{sb3:8.0f}{speed / sbx:10.2f}", flush=True)


if __name__ == "__main__":
    main()
