"""The `import` command: an ordinary run folder, at step 0, from an original's model file."""

import fnmatch
import functools
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tf_curiosity.algorithms import find_algorithm
from tf_curiosity.commands.agents import spaces_that_fit
from tf_curiosity.commands.train import with_logdir
from tf_curiosity.config import flagfiles
from tf_curiosity.config.commands import ImportSettings
from tf_curiosity.config.flags import Assignment, Flags, from_keywords
from tf_curiosity.config.settings import as_text, fields_by_flag
from tf_curiosity.config.training import TrainSettings
from tf_curiosity.envs.registry import successor
from tf_curiosity.errors import UserError
from tf_curiosity.legacy.saved import STATISTICS, Saved
from tf_curiosity.legacy.transfer import Transfer
from tf_curiosity.legacy.weights import read_npz, read_weights
from tf_curiosity.process.machine import import_tensorflow, start_tensorflow
from tf_curiosity.runs.files import check_new_folder, staged
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.progress import say, warn

# The weights act rightly only on the inputs, and in the units, that they learnt.
_AS_IT_WAS_TRAINED = {"action_scaling": "original", "pixel_scaling": "original"}


def import_weights(name: str, assignments: list[Assignment]) -> Path:
    """A preset yields to what the file tells, and that to the flags given beside it."""
    algorithm, of_import = find_algorithm(name), dict(fields_by_flag(ImportSettings))
    options = Flags(ImportSettings).parse(each for each in assignments if each.name in of_import)
    given = [each for each in assignments if each.name not in of_import]
    Flags(algorithm.settings_class).check(flagfiles.expand(given))
    saved, dropped = _read(name, options)

    import_tensorflow()
    importer = algorithm.importer()
    parse = functools.partial(_parse, algorithm.settings_class, given, saved)
    described = importer.describe(saved, parse)
    settings = with_logdir(name, parse(described))
    if settings.init_from:
        raise UserError("--init_from and --weights both give the first weights; give one.")
    run = RunFolder(Path(settings.logdir).expanduser())
    run.check_vacant()
    check_new_folder("--logdir", run.path)

    device = start_tensorflow(settings.device)
    from tf_curiosity.training.driver import Driver

    agent = algorithm.assembly().build_agent(settings, spaces_that_fit(settings, new_run=True))
    transfer = Transfer(saved, settings.env)
    try:
        importer.load_agent(transfer, settings, agent)
    except UserError as error:
        if saved.flags.get("env") or "env" in _names(settings, given):
            raise
        raise UserError(
            f"{saved.path} names no environment, and does not fit the default, {settings.env}; "
            "give the --env that it was trained on."
        ) from error
    with algorithm.assembly().open_loop(settings, agent) as loop:
        importer.load_loop(transfer, settings, agent, loop)
        transfer.finish()
        _report(transfer, settings, described, dropped)
        idle = settings.flags_without_effect(agent.spaces, _names(settings, given))
        warnings = [*idle, *settings.warnings(agent.spaces)]
        for warning in _about_env(saved, settings, given) + warnings:
            warn(warning)
        with staged(run.path) as folder:
            draft = RunFolder(folder)
            with draft.create(name, flagfiles.dumps(settings)):
                draft.record_start(device, 0)
                Driver(draft, settings, agent, loop).prepare()
    say(f"The run is in {run.path}, at step 0. To train on: {run.resume_command}")
    return run.path


def _read(name: str, options: ImportSettings) -> tuple[Saved, list[str]]:
    """The file's contents, and the names that --ignore has dropped from them."""
    saved = read_weights(Path(options.weights).expanduser())
    if saved.algorithms and name not in saved.algorithms:
        right = saved.algorithms[0]
        raise UserError(f"{saved.path} is a model of {right}, not {name}; write: import {right}")
    if options.statistics:
        if not (path := Path(options.statistics).expanduser()).is_file():
            raise UserError(f"--statistics={path} is no file; name an .npz.")
        arrays = read_npz(path)
        if not set(STATISTICS) <= set(arrays):
            raise UserError(f"--statistics={path} lacks some of {', '.join(STATISTICS)}; add them.")
        saved.arrays |= {key: arrays[key] for key in STATISTICS}
    dropped = [k for k in saved.arrays if any(fnmatch.fnmatchcase(k, p) for p in options.ignore)]
    saved.arrays = {key: array for key, array in saved.arrays.items() if key not in dropped}
    return saved, dropped


def _parse(
    settings_class: type[TrainSettings],
    given: list[Assignment],
    saved: Saved,
    described: Mapping[str, Any],
) -> TrainSettings:
    given_names = {settings_class.aliases.get(each.name, each.name) for each in given}
    wanted = dict(fields_by_flag(settings_class)).keys() - given_names
    known = _AS_IT_WAS_TRAINED | saved.flags | dict(described)
    recorded = {name: value for name, value in known.items() if name in wanted}
    if "env" in recorded:
        recorded["env"] = successor(recorded["env"])
    inferred = [each._replace(origin=str(saved.path)) for each in from_keywords(recorded)]
    return Flags(settings_class).parse(flagfiles.expand(inferred + given))


def _about_env(saved: Saved, settings: TrainSettings, given: list[Assignment]) -> list[str]:
    recorded = saved.flags.get("env")
    if recorded == settings.env or "env" in _names(settings, given):
        return []
    if recorded:
        return [f"the file's {recorded} is retired; the run has its successor, {settings.env}."]
    return [f"the file names no environment; the run has the default, --env={settings.env}."]


def _names(settings: TrainSettings, given: list[Assignment]) -> set[str]:
    return {settings.aliases.get(each.name, each.name) for each in flagfiles.expand(given)}


def _report(
    transfer: Transfer, settings: TrainSettings, described: Mapping[str, Any], dropped: list[str]
) -> None:
    values, from_file = settings.by_flag(), {*transfer.saved.flags, *described}
    chosen = settings.changed(*(name for name in values if name in from_file))
    flags = shlex.join(f"--{name}={as_text(values[name])}" for name in chosen)
    say(f"Read {transfer.saved.path}. Settings: {flags or 'the defaults'}")
    for line in transfer.report + [f"Left out: {name}, for --ignore." for name in dropped]:
        say(line)
