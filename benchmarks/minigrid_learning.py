"""Every bonus's preset and their control on two MiniGrid tasks, and `compare`'s table of them.

It trains each run whose log is not in logs/minigrid/ yet, one on each core, and writes the table
and the plots in docs/. The presets were tuned on seed 100.
"""

import argparse
import concurrent.futures
import csv
import os
import queue
import subprocess
import sys
import tempfile
from pathlib import Path

import tf_curiosity

HERE = Path(__file__).parent
LOGS, DOCS = HERE / "logs" / "minigrid", HERE.parent / "docs"
MULTI_ROOM, DOOR_KEY = "MultiRoom-N4-S5-v0", "DoorKey-8x8-v0"
ARMS = "control noveld counts e3b ngu ride re3 e3b_rnd icm disagreement drnd rnd".split()  # noqa: SIM905
STEPS, TARGET, ROWS_BETWEEN = 501_760, 0.6, 5

# By task, arm and seed, the steps of each run.
RUNS = {
    **{(MULTI_ROOM, "control", seed): 2_000_000 for seed in range(3)},
    **{(MULTI_ROOM, arm, seed): STEPS for arm in ARMS[1:4] for seed in range(3)},
    **{(MULTI_ROOM, arm, 0): STEPS for arm in ARMS[4:]},
    **{(DOOR_KEY, arm, seed): STEPS for arm in ARMS for seed in range(3)},
    **{(MULTI_ROOM, arm, 0): 2_000_000 for arm in ("icm", "disagreement", "drnd")},
}


def log_of(task: str, arm: str, seed: int) -> Path:
    return LOGS / task / f"{arm}_{seed}.csv"


def train(run: tuple[str, str, int], cores: queue.Queue[int]) -> None:
    (task, arm, seed), core = run, cores.get()
    with tempfile.TemporaryDirectory() as folder:
        command = ["taskset", "-c", str(core), sys.executable, "-m", "tf_curiosity"]
        command += ["train", "ppo2", f"--config=ppo2_minigrid_{arm}", f"--env=MiniGrid-{task}"]
        command += [f"--seed={seed}", f"--num_timesteps={RUNS[run]}", f"--logdir={folder}"]
        try:
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        finally:
            cores.put(core)
        rows = list(csv.DictReader(Path(folder, "progress.csv").read_text().splitlines()))
    kept = rows[ROWS_BETWEEN - 1 :: ROWS_BETWEEN]
    lines = [
        f"{x['env_steps']},{float(x['episode_return']):.4f}\n" for x in kept if x["episode_return"]
    ]
    log_of(*run).parent.mkdir(parents=True, exist_ok=True)
    log_of(*run).write_text("".join(["env_steps,episode_return\n", *lines]))


def report() -> None:
    for task in MULTI_ROOM, DOOR_KEY:
        runs = [run for run in RUNS if run[0] == task and log_of(*run).exists()]
        sources = [f"{run[1]}={log_of(*run)}" for run in runs]
        options = {"y": "episode_return", "target": TARGET, "at": STEPS, "title": task}
        plot = DOCS / f"minigrid_{task.partition('-')[0].lower()}.png"
        print(task, tf_curiosity.compare(sources, plot, **options).markdown(), sep="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only read the logs")
    missing = [] if parser.parse_args().check else [x for x in RUNS if not log_of(*x).exists()]
    free: queue.Queue[int] = queue.Queue()
    for each in os.sched_getaffinity(0):
        free.put(each)
    with concurrent.futures.ThreadPoolExecutor(free.qsize()) as pool:
        list(pool.map(lambda run: train(run, free), missing))
    report()


if __name__ == "__main__":
    main()
