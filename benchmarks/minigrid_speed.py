"""Training on MiniGrid beside one bare environment, and beside RLeXplore if given its Python.

The peer needs an environment of its own, without the old versions that RLeXplore pins:
    pip install stable-baselines3 minigrid termcolor pynvml scipy
    pip install --no-deps rllte-core
"""

import argparse
import functools
import statistics
import subprocess
import time
from pathlib import Path

import gymnasium
import minigrid  # noqa: F401
import numpy as np
import ppo2_speed

ENV, UPDATES, STEPS_PER_UPDATE = "MiniGrid-MultiRoom-N4-S5-v0", 16, 2048


def bare() -> float:
    env = gymnasium.make(ENV, disable_env_checker=True).unwrapped
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(7, size=20_000).tolist()
    started = time.perf_counter()
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()
    return len(actions) / (time.perf_counter() - started)


def ours(bonus: str) -> float:
    return ppo2_speed.ours(f"ppo2_minigrid_{bonus}", UPDATES, STEPS_PER_UPDATE)


def peer(python: str, bonus: str) -> float:
    command = [python, Path(__file__).with_name("minigrid_peer.py"), ENV, bonus, "6"]
    return float(subprocess.run(command, check=True, capture_output=True).stdout.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", nargs="?", help="the peer's")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    arms = {"bare": bare} | {k: functools.partial(ours, k) for k in ("control", "counts", "e3b")}
    if arguments.python:
        arms |= {
            f"peer, {k}": functools.partial(peer, arguments.python, k) for k in ("none", "e3b")
        }
    rounds = [{name: measure() for name, measure in arms.items()} for _ in range(arguments.rounds)]
    for name in arms:
        speed = statistics.median(each[name] for each in rounds)
        ratios = " ".join(f"{each[name] / each['bare']:.2f}" for each in rounds)
        print(f"{name}: {speed:,.0f} steps/s; over bare, by round: {ratios}")


if __name__ == "__main__":
    main()
