"""Do garage's algorithms learn as they do there? Each _quick preset, on seeds from 1 on."""

import argparse

import marks
import numpy as np

# Mostly by the names in originals/garage.json: an algorithm, and flags beside its preset.
RUNS = {
    "ddpg": ("ddpg", {}),
    "td3": ("td3", {}),
    "dqn": ("dqn", {}),
    "dqn_broadcast": ("dqn", {"loss": "broadcast"}),
    "ppo": ("ppo", {}),
    "trpo": ("trpo", {}),
    "reps": ("reps", {}),
    "reps_default": ("reps", {"epsilon": 0.5, "n_epochs": 12}),
}
KEPT_SEEDS = 5


def mean_of_last_three_returns(name: str, seed: int) -> float:
    algorithm, flags = RUNS[name]
    forms = {"legacy": algorithm != "dqn"}  # garage's DQN is compared with its loss corrected.
    flags = forms | flags | {"config": f"{algorithm}_quick", "seed": seed}
    log = f"garage_{name}_{seed}" if seed <= KEPT_SEEDS else None
    return float(np.mean(marks.returns(algorithm, "Evaluation/AverageReturn", log, **flags)[-3:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=RUNS, help=", ".join(RUNS))
    parser.add_argument("--seeds", type=int, default=KEPT_SEEDS, help="how many")
    options = parser.parse_args()
    for name in options.runs:
        originals = marks.original("garage", [name], "return")[:, -3:].mean(axis=1)
        results = [mean_of_last_three_returns(name, seed + 1) for seed in range(options.seeds)]
        print(
            f"{'met   ' if np.median(results) >= min(originals) else 'MISSED'} {name}: median "
            f"{np.median(results):.0f} of {np.round(results)}; garage has {min(originals):.0f} to "
            f"{max(originals):.0f}"
        )


if __name__ == "__main__":
    main()
