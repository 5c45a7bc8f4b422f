"""Do DDPG, TD3 and DQN learn as garage does? Each _quick preset, on five seeds."""

import marks
import numpy as np

# Flags beside the preset, and garage's mean of the last three returns on each of its seeds.
RUNS = {
    "ddpg quick": ({}, [-141.4, -127.4, -166.2, -123.1, -152.3]),
    "td3 quick": ({}, [-115.8, -131.5, -128.6, -181.0, -160.8]),
    "dqn quick": ({}, [147.3, 190.4, 167.2, 158.2, 131.3]),
    "dqn broadcast": ({"loss": "broadcast"}, [9.2, 9.4, 9.5]),
}

if __name__ == "__main__":
    if marks.wants_training(__doc__):
        for name, (flags, originals) in RUNS.items():
            algorithm, run = name.split()
            for seed in range(1, len(originals) + 1):
                marks.train(algorithm, run, seed, config=f"{algorithm}_quick", **flags)
    for name, (_, originals) in RUNS.items():
        returns = marks.ours(*name.split(), "Evaluation/AverageReturn")[:, -3:].mean(axis=1)
        median = np.median(returns)
        print(
            f"{'met   ' if median >= min(originals) else 'MISSED'} {name}: median {median:.0f} of "
            f"{returns.round()}; garage has {min(originals):.0f} to {max(originals):.0f}"
        )
