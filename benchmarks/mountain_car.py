"""Do the bonuses explore? Each MountainCar preset against itself with --int_coeff=0.

Writes logs/mountain_car.json, and the plot in docs/. Given names, it trains only those again.
"""

import argparse
import csv
import json
import tempfile
from pathlib import Path

import marks
import matplotlib.pyplot as plt

import tf_curiosity

RESULTS = marks.HERE / "logs" / "mountain_car.json"
PLOT = marks.HERE.parent / "docs" / "mountain_car.png"
ALGORITHMS = "rnd", "curiosity", "ppo2", "dqn"
ARMS = {"bonus": {}, "control": {"int_coeff": 0}}
SEEDS = range(5)  # The presets were tuned on seeds from 100 on.
EPISODES = 20
TIME_LIMIT = 200  # An episode that ends sooner has reached the flag.


def measure(algorithm: str, arm: str, seed: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        flags = {"config": f"{algorithm}_mountain_car", "seed": seed, **ARMS[arm]}
        run = tf_curiosity.train(algorithm, logdir=Path(folder, "run"), **flags)
        export = tf_curiosity.export(run, Path(folder, "export"))
        played = tf_curiosity.evaluate(export, episodes=EPISODES)
        rows = list(csv.DictReader((run / "progress.csv").read_text().splitlines()))[1::2]
    return {
        "algorithm": algorithm,
        "arm": arm,
        "seed": seed,
        "successes": sum(length < TIME_LIMIT for length in played.lengths),
        "env_steps": [int(row["env_steps"]) for row in rows],
        "episode_return": [float(row["episode_return"]) for row in rows],
    }


def report(results: list[dict]) -> None:
    figure, panels = plt.subplots(2, 2, figsize=(9, 6.4), sharey=True, layout="constrained")
    for algorithm, panel in zip(ALGORITHMS, panels.flat, strict=True):
        for arm, colour in zip(ARMS, ("tab:blue", "tab:orange"), strict=True):
            runs = [run for run in results if (run["algorithm"], run["arm"]) == (algorithm, arm)]
            for run in runs:
                steps = [step / 1000 for step in run["env_steps"]]
                (line,) = panel.plot(steps, run["episode_return"], color=colour, alpha=0.7)
            line.set_label(f"{arm}, {len(runs)} seeds")
            successes = [run["successes"] for run in runs]
            print(f"{algorithm}, {arm}: {successes} of {EPISODES} episodes")
        panel.set(title=f"{algorithm}_mountain_car", xlabel="thousands of agent steps")
        panel.legend(loc="upper left")
    figure.supylabel("mean return of the last 100 episodes")
    figure.savefig(PLOT, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(ALGORITHMS)}; by default all")
    parser.add_argument("--check", action="store_true", help="only read the logs in logs/")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(ALGORITHMS):
        parser.error(f"no preset for {', '.join(sorted(unknown))}")
    runs = json.loads(RESULTS.read_text())
    for name in () if arguments.check else arguments.names or ALGORITHMS:
        runs = [run for run in runs if run["algorithm"] != name]
        runs += [measure(name, arm, seed) for arm in ARMS for seed in SEEDS]
        runs.sort(key=lambda run: ALGORITHMS.index(run["algorithm"]))
        RESULTS.write_text("[\n" + ",\n".join(map(json.dumps, runs)) + "\n]\n")
    report(runs)


if __name__ == "__main__":
    main()
