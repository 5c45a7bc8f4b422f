"""Gradient steps/s over the whole loop, beside SBX and Stable-Baselines3.

The peers need an environment of their own, which `make .venv-peers/.ready` builds.
"""

import argparse
import os
import subprocess
from pathlib import Path

import speed

AS_THE_PEERS = ["--buffer_batch_size=64", "--min_buffer_size=1600", "--evaluation_episodes=0"]
DQN = ["--nodouble_q", "--decay_ratio=0.1", "--capacity_in_transitions=1e6"]
LARGE = ["--env=HalfCheetah-v5", "--buffer_batch_size=256"]
LARGE += ["--policy.hidden_sizes=256,256", "--qf.hidden_sizes=256,256"]


def work(algorithm: str, flags: list[str], rows: int) -> speed.Work:
    return speed.Work([algorithm, f"--config={algorithm}_quick", *AS_THE_PEERS, *flags], 2000, rows)


# A row is ten cycles, each of 200 agent steps and 100 gradient steps.
WORK = {
    "ddpg": work("ddpg", [], 21),
    "td3": work("td3", [], 21),
    "dqn": work("dqn", DQN, 21),
    "td3_large": work("td3", LARGE, 4),
}


def ours(name: str, source: Path = speed.ROOT) -> float:
    return speed.measure(WORK[name], source).steps_per_second / 2


def peer(python: str, library: str, name: str) -> float:
    rows = WORK[name].iterations - 1 if library == "sbx" else 2
    command = [python, Path(__file__).with_name("off_policy_peer.py"), library, name, str(rows)]
    return float(subprocess.run(command, check=True, capture_output=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("python", help="the Python that has the peers")
    python = parser.parse_args().python
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    print("              ours     SBX     SB3")
    for name in WORK:
        speeds = ours(name), *(peer(python, each, name) for each in ("sbx", "stable_baselines3"))
        print(f"{name:10}{''.join(f'{each:8.0f}' for each in speeds)}", flush=True)


if __name__ == "__main__":
    main()
