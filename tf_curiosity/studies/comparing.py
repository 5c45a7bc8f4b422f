"""The statistics of groups of runs, and what a reader must know to trust them."""

from collections.abc import Sequence

import numpy as np

from tf_curiosity.config.studies import CompareSettings
from tf_curiosity.errors import UserError
from tf_curiosity.legacy.curves import Curve
from tf_curiosity.studies import estimates
from tf_curiosity.studies.comparison import Group, Interval
from tf_curiosity.studies.groups import by_numbers
from tf_curiosity.studies.scoring import Entry, by_group, listed

_ENOUGH_SEEDS = 5
_RESAMPLES_OF_A_CHANCE = 2000  # Each costs the square of the runs.


def summarise(entries: Sequence[Entry], settings: CompareSettings) -> list[Group]:
    groups = by_group(entries)
    scores = {
        label: [np.array([entry.curve.values[-1] for entry in runs]) for runs in tasks.values()]
        for label, tasks in groups.items()
    }
    chosen = _baselines(list(groups), settings.baseline)

    def summary(label: str) -> Group:
        own, runs = scores[label], [entry for task in groups[label].values() for entry in task]
        peers = [other for other in groups if groups[other].keys() == groups[label].keys()]
        baseline = next((other for other in chosen if other in peers), peers[0])
        reached, steps = _steps_to_reach([entry.curve for entry in runs], settings.target)
        return Group(
            label=label,
            flags=runs[0].flags,
            runs=len(runs),
            mean=float(estimates.mean(own)),
            iqm=float(estimates.iqm(own)),
            interval=_interval(estimates.iqm, own, estimates.RESAMPLES),
            scores={task: each.tolist() for task, each in zip(groups[label], own, strict=True)},
            beats={k: float(estimates.improvement(own + scores[k])) for k in peers if k != label},
            baseline=None if baseline == label else baseline,
            beats_interval=None
            if baseline == label
            else _interval(estimates.improvement, own + scores[baseline], _RESAMPLES_OF_A_CHANCE),
            reached=reached,
            steps_to_target=steps,
        )

    return [summary(label) for label in groups]


def cautions(groups: Sequence[Group], settings: CompareSettings) -> list[str]:
    notes = []
    seeds = {group.label: set(map(len, group.scores.values())) for group in groups}
    if few := [
        f"{k} has {min(counts)}" for k, counts in seeds.items() if min(counts) < _ENOUGH_SEEDS
    ]:
        notes.append(
            f"Too few seeds: {listed(few)}. With fewer than {_ENOUGH_SEEDS} on a task an interval "
            "is much too narrow, and one seed gives none; 10 are better."
        )
    if uneven := [label for label, counts in seeds.items() if len(counts) > 1]:
        notes.append(f"Tasks with more seeds weigh more in the IQM of {listed(uneven)}.")
    if any(len(group.scores) > 1 for group in groups) and not settings.normalize:
        notes.append(
            "The mean and IQM pool the raw scores of several tasks; if their scales differ, give "
            "--normalize or --per_task."
        )
    return notes


def _baselines(labels: list[str], wanted: str) -> list[str]:
    """The groups that --baseline names: by their whole label, or else by words of it."""
    words = list(map(by_numbers, wanted.split()))
    found = [label for label in labels if label == wanted] or [
        label for label in labels if all(word in map(by_numbers, label.split()) for word in words)
    ]
    if not found:
        raise UserError(f"--baseline={wanted!r} is no group; choose from: {listed(labels)}.")
    return found


def _interval(statistic: estimates.Statistic, tasks: list[np.ndarray], resamples: int) -> Interval:
    found = estimates.interval(statistic, tasks, resamples)
    return (float(found[0]), float(found[1])) if found else None


def _steps_to_reach(curves: list[Curve], target: float | None) -> tuple[int | None, float | None]:
    """Leaving out the runs that never do would favour a setting that seldom works."""
    if target is None:
        return None, None
    firsts = [np.min(curve.steps[curve.values >= target], initial=np.inf) for curve in curves]
    median = float(np.median(firsts))
    return int(np.isfinite(firsts).sum()), median if np.isfinite(median) else None
