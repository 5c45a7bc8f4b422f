"""The runs that a sweep asks for, matched with those that its study has already."""

import dataclasses
import itertools
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tf_curiosity.algorithms import find_algorithm
from tf_curiosity.commands.agents import read_settings
from tf_curiosity.config.flags import Assignment, Flags
from tf_curiosity.config.studies import MAX_RUNS
from tf_curiosity.config.training import TrainSettings
from tf_curiosity.errors import UserError
from tf_curiosity.runs.flags import expand
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.progress import warn
from tf_curiosity.runs.tables import read_until
from tf_curiosity.studies.grid import HORIZONS, Axis, flag_values, flags_named, setting_name

_NOT_FOR_A_RUN = {
    "seed": "give the seeds as --seeds=0,1,2",
    "logdir": "the study names its runs' folders",
    "cluster": "give --submit=slurm, which makes a job of each run",
}


class Trial(NamedTuple):
    run: RunFolder
    settings: TrainSettings

    def saved_steps(self) -> int:
        return max(self.run.checkpoints.steps(), default=0)

    def is_done(self) -> bool:
        """Without reading a checkpoint, which may be large. Epochs are counted by their rows."""
        steps = self.saved_steps()
        rows = read_until(self.run.progress, "env_steps", steps).rows
        return bool(steps) and not self.settings.iterations_left(steps, len(rows), steps_each=1)


class _Stored(NamedTuple):
    path: Path
    settings: TrainSettings
    values: dict[str, object]


def combinations(
    algorithm: str, shared: Sequence[Assignment], axes: Sequence[Axis], seeds: int
) -> dict[str, TrainSettings]:
    """The settings of each, by what its folders' names start with."""
    settings_class = find_algorithm(algorithm).settings_class
    varied = [settings_class.aliases.get(axis[0].name, axis[0].name) for axis in axes]
    given = [settings_class.aliases.get(each.name, each.name) for each in shared]
    for name in [*given, *varied]:
        if name in _NOT_FOR_A_RUN:
            raise UserError(f"`sweep` cannot set or vary --{name}; {_NOT_FOR_A_RUN[name]}.")
        adds_up = name in ("config", "env_wrapper")
        if name in varied and not adds_up and (name in given or varied.count(name) > 1):
            raise UserError(f"--{name} is set twice; give all its values in one --vary={name}=A,B.")
    if (count := seeds * math.prod(map(len, axes))) > MAX_RUNS:
        raise UserError(
            f"--seeds and --vary make {count:,} runs, and the limit is {MAX_RUNS:,}; give fewer."
        )
    Flags(settings_class).check(expand(shared))  # These faults are no one combination's.

    found: dict[str, TrainSettings] = {}
    for chosen in itertools.product(*axes):
        where = " ".join(f"{name}={value}" for name, value, _ in chosen)
        try:
            settings = Flags(settings_class).parse(expand([*shared, *chosen]))
        except UserError as error:
            raise UserError(f"with --vary's {where}: {error}" if where else str(error)) from None
        values = flag_values(settings)
        name = setting_name(
            {
                flag: "none" if str(each.value).lower() == "none" else values.get(flag, each.value)
                for flag, each in zip(varied, chosen, strict=True)
            }
        )
        if name in found:
            warn(f"--vary's {where} repeats an earlier setting, which is trained once.")
        found.setdefault(name, settings)
    return found


def match_trials(
    study: Path, algorithm: str, wanted: dict[str, TrainSettings], seeds: Sequence[int]
) -> list[Trial]:
    """Seed by seed, so that a sweep that is stopped has some runs of every setting."""
    stored = list(_stored_runs(study, algorithm))
    # A run under one combination's name is no other's, even if their settings are the same.
    spare = [each for each in stored if _setting_of(each.path) not in wanted]
    trials = {}
    for name, settings in wanted.items():
        values = flag_values(settings)
        own = [each for each in stored if _setting_of(each.path) == name]
        for each in own:
            _refuse_conflict(each, settings, values)
        # An earlier sweep that varied other flags gave the same setting another name.
        own += [each for each in spare if _is_same(each, name, settings, values)]
        spare = [each for each in spare if each not in own]
        by_seed = {each.settings.seed: each for each in reversed(own)}
        for seed in seeds:
            path = by_seed[seed].path if seed in by_seed else study / f"{name}seed={seed}"
            if seed not in by_seed:
                RunFolder(path).check_vacant()
            # A further seed gets the horizon of the others, which may have been shorter at first.
            model = by_seed.get(seed, own[0]).settings if own else settings
            trials[seed, name] = _trial(path, seed, model, settings)
    return [trials[seed, name] for seed in seeds for name in wanted]


def _stored_runs(study: Path, algorithm: str) -> Iterator[_Stored]:
    for run in filter(RunFolder.exists, map(RunFolder, sorted(study.iterdir()))):
        if run.algorithm() != algorithm:
            raise UserError(
                f"--logdir={study} is a study of {run.algorithm()}; choose another folder for "
                f"{algorithm}, and give both to `compare`."
            )
        settings = read_settings(run)
        yield _Stored(run.path, settings, flag_values(settings))


def _setting_of(path: Path) -> str | None:
    name, found, seed = path.name.rpartition("seed=")
    return name if found and seed.isdigit() else None


def _differences(stored: _Stored, settings: TrainSettings, values: dict[str, object]) -> set[str]:
    """The seed and folder aside, and a horizon that was only implied."""
    aside = {"seed", "logdir", *(name for name in HORIZONS if name not in settings.given)}
    return {name for name, value in values.items() if stored.values[name] != value} - aside


def _is_same(
    stored: _Stored, name: str, settings: TrainSettings, values: dict[str, object]
) -> bool:
    varied = flags_named(stored.path.name) | flags_named(f"{name}seed=0")
    free = set() if "config" in varied else settings.free_to_change - varied
    return _differences(stored, settings, values) <= free


def _refuse_conflict(stored: _Stored, settings: TrainSettings, values: dict[str, object]) -> None:
    if names := _differences(stored, settings, values) - settings.free_to_change:
        name = min(names, key=lambda name: (name not in settings.given, name))
        raise UserError(
            f"{stored.path} has --{name}={stored.values[name]}, but this sweep has "
            f"--{name}={values[name]}; give the study's own flags, add --vary={name}=A,B, or "
            "choose a new --logdir."
        )


def _trial(path: Path, seed: int, model: TrainSettings, asked: TrainSettings) -> Trial:
    free = {name: getattr(asked, name) for name in asked.free_to_change}
    free |= {"logdir": os.fspath(path), "seed": seed}
    try:
        return Trial(RunFolder(path), dataclasses.replace(model, **free))
    except UserError as error:
        raise UserError(f"{path} cannot go on: {error}") from None
