"""ppo2 beside Stable-Baselines3's PPO, and the batched score matrix beside a loop.

The peer needs an environment of its own:
    python -m venv /tmp/peers
    /tmp/peers/bin/pip install stable-baselines3 ale-py opencv-python-headless
"""

import argparse
import csv
import os
import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import gymnasium

PRESETS = {"cartpole": ("ppo2_quick", 60), "atari": ("ppo2_atari", 6)}  # with the timed updates
STEPS_PER_UPDATE = 8 * 128
TRANSITIONS = 1000


def ours(preset: str, updates: int, steps_each: int = STEPS_PER_UPDATE) -> float:
    with tempfile.TemporaryDirectory() as logdir:
        command = [sys.executable, "-m", "tf_curiosity", "train", "ppo2", f"--config={preset}"]
        command += [f"--num_timesteps={(updates + 1) * steps_each}", f"--logdir={logdir}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        rows = list(csv.DictReader(Path(logdir, "progress.csv").read_text().splitlines()))
    return statistics.harmonic_mean(float(row["steps_per_second"]) for row in rows[1:])


def peer(python: str, task: str, updates: int) -> float:
    command = [python, Path(__file__).with_name("ppo2_peer.py"), task, str(updates)]
    return float(subprocess.run(command, check=True, capture_output=True).stdout)


def score_speed_up() -> float:
    from tf_curiosity import baselines

    env = gymnasium.make("CartPole-v1")
    policy = baselines.build_policy(env, "mlp")
    pairs = [
        (env.observation_space.sample(), env.action_space.sample()) for _ in range(TRANSITIONS)
    ]

    def seconds(function: object) -> float:
        return min(timeit.repeat(function, number=1, repeat=4))

    looped = seconds(lambda: [policy.compute_gradients(*pair) for pair in pairs])
    return looped / seconds(lambda: policy.score_matrix(*zip(*pairs, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("python", help="the Python that has the peer")
    python = parser.parse_args().python
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    for task, (preset, updates) in PRESETS.items():
        speed, other = ours(preset, updates), peer(python, task, updates)
        print(f"{task}: {speed:.0f} steps/s to SB3's {other:.0f}: {speed / other:.2f}", flush=True)
    print(f"The score matrix is {score_speed_up():.0f} times as fast as a loop.")


if __name__ == "__main__":
    main()
