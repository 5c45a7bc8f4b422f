"""Train curiosity as the original was run for originals/curiosity.json; check its pass marks."""

from collections.abc import Iterator

import marks
import numpy as np

RUNS = {"breakout_none": "none", "breakout_idf": "idf"}
# The factors within which the original's three runs agree at every iteration.
FACTORS = {
    "breakout_none": {"rew_mean": 2.4, "opt_feat_var": 2.4, "opt_ent": 1.06},
    "breakout_idf": {"rew_mean": 1.9, "opt_feat_var": 2.1, "opt_ent": 1.1},
}
# Columns whose mean over some iterations, first to last, should lie in the original's range.
RANGES = {
    "breakout_none": [(name, 9, 16) for name in ("rew_mean", "retmean", "advstd", "opt_feat_var")],
    "breakout_idf": [
        ("opt_aux", 1, 1),
        ("opt_aux", 9, 16),
        ("opt_feat_var", 1, 1),
        ("opt_feat_var", 16, 16),
        ("rew_mean", 9, 16),
        ("retmean", 16, 16),
    ],
}


def run_marks(run: str) -> Iterator[marks.Mark]:
    def both(column: str, runs: list[str]) -> tuple[np.ndarray, np.ndarray]:
        return marks.ours("curiosity", run, column), marks.original("curiosity", runs, column)

    for column in "rew_mean", "advstd", "opt_ent":
        logs = both(column, list(RUNS))
        yield marks.in_range(f"{column} at iteration 1", *(log[:, 0] for log in logs))
    for column, factor in FACTORS[run].items():
        yield marks.within_factor(column, *both(column, [run]), factor)
    for column, first, last in RANGES[run]:
        means = (log[:, first - 1 : last].mean(axis=1) for log in both(column, [run]))
        yield marks.in_range(f"{column} over iterations {first} to {last}", *means)


def main() -> None:
    if marks.wants_training(__doc__):
        for run, feat_learning in RUNS.items():
            for seed in range(3):
                flags = {"envs_per_process": 8, "num_timesteps": 16 * 1024}
                marks.train("curiosity", run, seed, feat_learning=feat_learning, **flags)
    for run in RUNS:
        if marks.ours("curiosity", run, "rew_mean").size:
            marks.report(run, run_marks(run))
        else:
            print(f"{run} has no logs; run this without --check.")


if __name__ == "__main__":
    main()
