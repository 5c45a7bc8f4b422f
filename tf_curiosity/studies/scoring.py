"""From curves to scores that can be compared: the same tasks, steps and scale for every group."""

import collections
import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np

from tf_curiosity.config.studies import CompareSettings
from tf_curiosity.errors import UserError
from tf_curiosity.legacy.curves import Curve
from tf_curiosity.studies.grid import flag_values
from tf_curiosity.studies.groups import Source, label_of, telling_flags

_SAME_LENGTH = 0.99  # Runs of whole episodes never end on the same step.


@dataclasses.dataclass(frozen=True)
class Entry:
    """A run in a comparison. The last value of its curve is its score."""

    source: Source
    curve: Curve
    task: str
    flags: dict[str, object]

    @property
    def label(self) -> str:
        return label_of(self.flags) or self.source.algorithm


def comparable(
    runs: Sequence[tuple[Source, Curve]], settings: CompareSettings, notes: list[str]
) -> tuple[list[Entry], dict[str, float | None]]:
    """Also gives the step at which each task is scored. What it leaves out goes into `notes`."""
    entries = _without_copies(_entries(runs), notes)
    if (step := settings.step()) is not None:
        entries = _that_cover(entries, step, notes)
    entries = _on_shared_tasks(entries, settings.per_task, notes)
    notes += _hidden_differences(entries)
    steps, cut = {}, []
    for task in dict.fromkeys(entry.task for entry in entries):
        own = [entry for entry in entries if entry.task == task]
        steps[task], own = _of_one_length(own, settings, notes)
        cut += _on_one_scale(own, settings)
    return cut, steps


def by_group(entries: Iterable[Entry]) -> dict[str, dict[str, list[Entry]]]:
    """By label, and then by task."""
    groups: dict[str, dict[str, list[Entry]]] = collections.defaultdict(dict)
    for entry in entries:
        groups[entry.label].setdefault(entry.task, []).append(entry)
    return {label: dict(sorted(tasks.items())) for label, tasks in groups.items()}


def listed(names: Iterable[object]) -> str:
    first = list(map(str, names))
    return ", ".join(first[:3]) + (f" and {len(first) - 3} more" if len(first) > 3 else "")


def _entries(runs: Sequence[tuple[Source, Curve]]) -> list[Entry]:
    sources = [source for source, _ in runs]
    tasks = sorted({source.settings.env for source in sources if source.settings})
    all_flags = telling_flags(sources)
    if len({each.get("algorithm") for each in all_flags}) == 1:  # Then it tells nothing.
        all_flags = [{k: x for k, x in each.items() if k != "algorithm"} for each in all_flags]
    return [
        Entry(source, curve, _task(source, tasks), flags)
        for (source, curve), flags in zip(runs, all_flags, strict=True)
    ]


def _task(source: Source, tasks: list[str]) -> str:
    """Another library's log is of our runs' task, or of the one that its path names."""
    if source.settings:
        return source.settings.env
    named = [task for task in tasks if task.rpartition(":")[2] in str(source.files[0])]
    if len(tasks) > 1 and not named:
        raise UserError(
            f"{source.files[0]} does not say which of {listed(tasks)} it is of; put it in a "
            "folder named after its task."
        )
    return max(named or tasks, key=len, default="")


def _without_copies(entries: list[Entry], notes: list[str]) -> list[Entry]:
    """One seed gives one log, so a copy, or a shorter run of it, is no further evidence."""
    longest: dict[object, list[Entry]] = collections.defaultdict(list)
    copies = set()
    for entry in sorted(entries, key=lambda entry: -entry.curve.steps.size):
        if entry.source.settings:
            values = entry.curve.values
            seen = longest[entry.label, entry.task, entry.source.settings.seed]
            same = (x for x in seen if np.array_equal(x.curve.values[: values.size], values))
            if first := next(same, None):
                notes.append(f"{entry.source.place} repeats {first.source.place}, and is left out.")
                copies.add(id(entry))
            else:
                if seen:
                    notes.append(
                        f"{entry.source.place} has the group and seed of {seen[0].source.place} "
                        "but another log; if their settings differ, tell them apart as LABEL=PATH."
                    )
                seen.append(entry)
    return [entry for entry in entries if id(entry) not in copies]


def _hidden_differences(entries: list[Entry]) -> list[str]:
    """Between algorithms or labels, whose flags no row shows. These change what a return means."""
    notes = []
    for task in dict.fromkeys(entry.task for entry in entries):
        runs = [
            (x.flags, x.source.settings) for x in entries if x.task == task and x.source.settings
        ]
        for name in "env_kwargs", "env_wrapper", "max_episode_steps":
            values = {
                str(flag_values(its)[name]) or "none" for flags, its in runs if name not in flags
            }
            if len(values) > 1:
                notes.append(f"The runs on {task} differ in --{name}: {listed(sorted(values))}.")
    return notes


def _that_cover(entries: list[Entry], step: float, notes: list[str]) -> list[Entry]:
    covers = [entry.curve.steps[0] <= step <= entry.curve.steps[-1] for entry in entries]
    if not any(covers):
        first, last = max((entry.curve.steps[[0, -1]] for entry in entries), key=lambda x: x[1])
        raise UserError(
            f"no run has a value at step {step:,.0f}; give --at from {first:,.0f} to {last:,.0f}."
        )
    if out := [entry.source.place for entry, has in zip(entries, covers, strict=True) if not has]:
        notes.append(f"Left out, with no value at step {step:,.0f}: {listed(out)}.")
    return [entry for entry, has in zip(entries, covers, strict=True) if has]


def _on_shared_tasks(entries: list[Entry], per_task: bool, notes: list[str]) -> list[Entry]:
    tasks = {entry.task for entry in entries}
    shared = tasks.intersection(*by_group(entries).values())
    if len(tasks) > 1 and (per_task or not shared):
        if not per_task:
            notes.append("No task has runs of every group, so each task has its own rows.")
        return [dataclasses.replace(x, flags=x.flags | {"env": x.task}) for x in entries]
    if lacking := sorted(tasks - shared):
        notes.append(
            f"Some groups have no runs on {listed(lacking)}, so only the other tasks count; "
            "--per_task shows all."
        )
    return [entry for entry in entries if entry.task in shared]


def _of_one_length(
    entries: list[Entry], settings: CompareSettings, notes: list[str]
) -> tuple[float | None, list[Entry]]:
    """For the runs of one task."""
    if (step := settings.step()) is None:
        shortest = min(entries, key=lambda entry: entry.curve.steps[-1])
        step = float(shortest.curve.steps[-1])
        longest = max(entry.curve.steps[-1] for entry in entries)
        if step >= _SAME_LENGTH * longest:
            return step if step == longest else None, entries
        on = f" on {shortest.task}" if shortest.task else ""
        unequal = f"The runs{on} are of unequal length, from {step:,.0f} to {longest:,.0f} steps"
        if settings.at:
            notes.append(f"{unequal}, and each is scored at its own end.")
            return None, entries
        notes.append(
            f"{unequal}, so all are scored where {shortest.source.place} ends; --at=STEP leaves "
            "out shorter runs, and --at=end cuts none."
        )
        entries = _that_cover(entries, step, notes)
    return step, [dataclasses.replace(each, curve=_until(each.curve, step)) for each in entries]


def _until(curve: Curve, step: float) -> Curve:
    steps = np.append(curve.steps[curve.steps < step], step)
    values = np.append(curve.values[: steps.size - 1], np.interp(step, curve.steps, curve.values))
    return Curve(steps, values, curve.column)


def _on_one_scale(entries: list[Entry], settings: CompareSettings) -> list[Entry]:
    """For the runs of one task."""
    if not settings.normalize:
        return entries
    if scales := settings.scales():
        if (task := entries[0].task) not in scales:
            raise UserError(f"--normalize lacks the task {task!r}; add its two values.")
        low, high = scales[task]
    else:
        values = np.concatenate([entry.curve.values for entry in entries])
        low, high = values.min(), values.max()
    return [
        dataclasses.replace(
            entry, curve=entry.curve._replace(values=(entry.curve.values - low) / (high - low or 1))
        )
        for entry in entries
    ]
