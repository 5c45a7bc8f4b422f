"""Do ppo2 and the actor-critics learn? The mean return of each run's last 100 episodes."""

import argparse

import marks
import numpy as np

# An algorithm, its flags, and the number of seeds.
QUICK = {
    "ppo2": ("ppo2", {"config": "ppo2_quick"}, 5),
    **{
        algo: ("actor_critic", {"config": f"actor_critic_quick_{algo}"}, 5)
        for algo in ("a2c", "ppo", "acktr")
    },
}
RUNS = QUICK | {
    "InvertedPendulum": ("ppo2", {"config": "ppo2_mujoco", "env": "InvertedPendulum-v5"}, 3)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=QUICK, help=", ".join(RUNS))
    for name in parser.parse_args().runs:
        algorithm, flags, seeds = RUNS[name]
        log = f"{algorithm}_{name.replace('ppo2', 'quick').lower()}"
        results = [
            marks.returns(algorithm, "episode_return", f"{log}_{seed}", seed=seed, **flags)[-1]
            for seed in range(seeds)
        ]
        summary = f"median {np.median(results):.0f} and mean {np.mean(results):.0f}"
        print(f"{name}: {summary} of {np.round(results)}", flush=True)


if __name__ == "__main__":
    main()
