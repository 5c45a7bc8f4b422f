"""Train RND as the original was run for originals/rnd.json, and check its pass marks."""

from collections.abc import Iterator

import marks
import numpy as np

MONTEZUMA = {
    "num_env": 8,
    "gamma_ext": 0.999,
    "proportion_of_exp_used_for_predictor_update": 0.25,
    "warmup_steps": 1280,
    "num_timesteps": 16 * 1024,
}
RUNS = {  # The number of seeds, and the flags.
    "montezuma_cnn": (3, MONTEZUMA | {"policy": "cnn"}),
    "montezuma_rnn": (3, MONTEZUMA | {"policy": "rnn"}),
    "breakout_cnn": (10, {"config": "rnd_breakout_quick"}),
    "breakout_bfloat16": (5, {"config": "rnd_breakout_quick", "precision": "bfloat16"}),
}
SLOWEST_SEEDS = 3, 5  # on Breakout. They also run for twice as long.
AT_FIRST_ITERATION = ("rewintmean_norm", "retintmean", "advstd", "rewintmean_unnorm")
# The factor within which the original's six runs agree, and the iteration from which they do.
FACTORS = {
    "opt_ent": (1.05, 1),
    "retintmean": (1.7, 1),
    "rewintmean_norm": (1.7, 1),
    "advstd": (1.9, 1),
    "rewintmean_unnorm": (2.1, 1),
    "vpredintmean": (1.8, 4),
}


def montezuma_marks(run: str) -> Iterator[marks.Mark]:
    def both(column: str) -> tuple[np.ndarray, np.ndarray]:
        originals = marks.original("rnd", ("montezuma_cnn", "montezuma_rnn"), column)
        return marks.ours("rnd", run, column), originals

    for column in AT_FIRST_ITERATION:
        yield marks.in_range(f"{column} at iteration 1", *(log[:, 0] for log in both(column)))
    for column, (factor, start) in FACTORS.items():
        yield marks.within_factor(column, *(log[:, start - 1 :] for log in both(column)), factor)
    bounds = (0.13, 0.52) if run == "montezuma_cnn" else (-0.1, 0.1)
    yield "ev_int over iterations 13 to 16", both("ev_int")[0][:, 12:].mean(axis=1), *bounds


def breakout_marks(run: str) -> Iterator[marks.Mark]:
    columns = "eprew", "rewintmean_unnorm", "ev_ext", "opt_ent"
    returns, bonus, ev_ext, entropy = (marks.ours("rnd", run, column) for column in columns)
    yield "eprew at iteration 70", returns[:, 69], 3.0, np.inf
    yield "best eprew within 70,000 steps", np.nanmax(returns[:, 4:68], axis=1), 3.5, np.inf
    # The original's log has every fifth iteration.
    yield "ev_ext from iteration 40", ev_ext[:, 39::5], 0.6, 1.0
    yield "opt_ent from iteration 40", entropy[:, 39::5], 0.6, 1.3
    yield "rewintmean_unnorm at 70 over that at 5", bonus[:, 69] / bonus[:, 4], 0.0, 0.5


def main() -> None:
    if marks.wants_training(__doc__):
        for run, (seeds, flags) in RUNS.items():
            for seed in range(seeds):
                marks.train("rnd", run, seed, **flags)
        for seed in SLOWEST_SEEDS:
            flags = {"config": "rnd_breakout_quick", "num_timesteps": 140 * 1024, "seed": seed}
            marks.returns("rnd", "eprew", f"rnd_breakout_long_{seed}", **flags)
    for run in RUNS:
        marks.report(run, breakout_marks(run) if "breakout" in run else montezuma_marks(run))


if __name__ == "__main__":
    main()
