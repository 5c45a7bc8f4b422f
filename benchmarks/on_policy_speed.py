"""garage's on-policy algorithms: each _quick preset's whole command, and returns by horizon."""

import subprocess
import sys
import tempfile
import time
import timeit

import numpy as np

from tf_curiosity.maths.discounting import discounted_sums

EPISODES = 100


def seconds_of_command(algorithm: str) -> float:
    with tempfile.TemporaryDirectory() as logdir:
        command = [sys.executable, "-m", "tf_curiosity", "train", algorithm]
        command += [f"--config={algorithm}_quick", f"--logdir={logdir}"]
        started = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started


def seconds_of_returns(horizon: int) -> float:
    rewards = np.random.default_rng(0).normal(size=(EPISODES, horizon))
    return min(timeit.repeat(lambda: discounted_sums(rewards, 0.99), number=1, repeat=200))


def main() -> None:
    short, long = seconds_of_returns(100), seconds_of_returns(1000)
    print(
        f"Returns: {short * 1e6:.0f} µs for 100 steps, and {long / short:.1f} times that for 1,000"
    )
    for algorithm in "ppo", "trpo", "reps":
        print(f"{algorithm}_quick: {seconds_of_command(algorithm):.0f} s", flush=True)


if __name__ == "__main__":
    main()
