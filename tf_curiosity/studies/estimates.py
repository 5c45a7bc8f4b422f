"""The statistics of Agarwal et al. (2021), as their rliable defines them.

Each takes one array of scores for each task, with the runs on its last axis.
"""

from collections.abc import Callable, Sequence

import numpy as np

RESAMPLES = 50_000
_NUMBERS_AT_ONCE = 2_000_000

Statistic = Callable[[Sequence[np.ndarray]], np.ndarray]


def mean(tasks: Sequence[np.ndarray]) -> np.ndarray:
    """Each task counts the same, however many runs it has."""
    return np.mean([scores.mean(axis=-1) for scores in tasks], axis=0)


def iqm(tasks: Sequence[np.ndarray]) -> np.ndarray:
    """The mean of all runs but the lowest and the highest quarter, each rounded down."""
    scores = np.sort(np.concatenate(tasks, axis=-1), axis=-1)
    count = scores.shape[-1]
    return scores[..., count // 4 : count - count // 4].mean(axis=-1)


def improvement(tasks: Sequence[np.ndarray]) -> np.ndarray:
    """The chance that a run of one group beats one of another on a random task. A tie is half.

    `tasks` has those of the first group, and then the same ones of the second.
    """
    pairs = zip(tasks[: len(tasks) // 2], tasks[len(tasks) // 2 :], strict=True)
    signs = [np.sign(x[..., :, None] - y[..., None, :]).mean(axis=(-2, -1)) for x, y in pairs]
    return (np.mean(signs, axis=0) + 1) / 2


def interval(
    statistic: Statistic, tasks: Sequence[np.ndarray], resamples: int = RESAMPLES
) -> tuple[np.ndarray, np.ndarray] | None:
    """The 95% percentile bootstrap, with runs drawn within each task. One run gives none."""
    if min(scores.shape[-1] for scores in tasks) < 2:
        return None
    from scipy.stats import bootstrap  # It takes a second, which --help should not.

    numbers = sum(scores.size for scores in tasks) * max(scores.shape[-1] for scores in tasks)
    low, high = bootstrap(
        [np.sort(scores, axis=-1) for scores in tasks],  # so that the runs' order is of no account
        lambda *drawn, axis: statistic(drawn),
        n_resamples=resamples,
        batch=max(_NUMBERS_AT_ONCE // numbers, 1),
        axis=-1,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return low, high
