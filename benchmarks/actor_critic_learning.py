"""Do ppo2 and the actor-critics learn? The mean return of each run's last 100 episodes."""

import argparse
import contextlib
import csv
import io
import tempfile

import numpy as np

import tf_curiosity

# An algorithm, its flags, and the number of seeds.
QUICK = {
    "ppo2": ("ppo2", {"config": "ppo2_quick"}, 5),
    **{
        algo: ("actor_critic", {"config": f"actor_critic_quick_{algo}"}, 5)
        for algo in ("a2c", "ppo", "acktr")
    },
}
RUNS = QUICK | {
    task: ("ppo2", {"config": "ppo2_mujoco", "env": f"{task}-v5"}, 3)
    for task in ("InvertedPendulum", "Hopper")
}


def last_return(algorithm: str, **flags: object) -> float:
    with tempfile.TemporaryDirectory() as logdir, contextlib.redirect_stdout(io.StringIO()):
        run = tf_curiosity.train(algorithm, logdir=logdir, **flags)
        *_, last = csv.DictReader((run / "progress.csv").read_text().splitlines())
    return float(last["episode_return"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=QUICK, help=", ".join(RUNS))
    for name in parser.parse_args().runs:
        algorithm, flags, seeds = RUNS[name]
        results = [last_return(algorithm, seed=seed, **flags) for seed in range(seeds)]
        summary = f"median {np.median(results):.0f} and mean {np.mean(results):.0f}"
        print(f"{name}: {summary} of {np.round(results)}", flush=True)
