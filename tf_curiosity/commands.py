"""What each command does, for the command line and the Python API alike.

Each checks what it can before it imports TensorFlow, which takes seconds, and the rest before it
changes a file.
"""

import dataclasses
import datetime
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from tf_curiosity.algorithms import find_algorithm
from tf_curiosity.config import flagfiles
from tf_curiosity.config.commands import EvaluateSettings, ExportSettings, ResumeSettings
from tf_curiosity.config.flags import Flags
from tf_curiosity.config.training import TrainSettings
from tf_curiosity.envs.faults import environment_faults, hangs_reported
from tf_curiosity.envs.spaces import Spaces, summarise
from tf_curiosity.errors import UserError
from tf_curiosity.process.machine import ONEDNN, keep_onednn, start_tensorflow
from tf_curiosity.process.ranks import ranks
from tf_curiosity.runs.files import check_new_folder
from tf_curiosity.runs.flags import announce_modules, read_flags
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.formats import FORMAT_VERSION
from tf_curiosity.runs.logs import open_tables
from tf_curiosity.runs.progress import say, warn
from tf_curiosity.runs.signals import deferred_signals
from tf_curiosity.serving.description import (
    describe,
    environment_for_play,
    is_export,
    read_description,
)
from tf_curiosity.serving.evaluation import Evaluation
from tf_curiosity.serving.video import check_video
from tf_curiosity.state import State
from tf_curiosity.training.launching import on_ranks

if TYPE_CHECKING:
    from tf_curiosity.training.agent import Agent

# In place of the algorithm's own, for a script that brings its networks.
AgentBuilder = Callable[[Any, Spaces], "Agent"] | None


def train(algorithm: str, settings: TrainSettings, builder: AgentBuilder = None) -> Path:
    settings = with_logdir(algorithm, settings)
    run = RunFolder(Path(settings.logdir).expanduser())
    if settings.num_ranks > 1:  # Not after the seconds that it takes to start them.
        spaces_that_fit(settings, new_run=True)
        run.check_vacant()
    return on_ranks(settings, run, functools.partial(_train, algorithm, settings, builder))


def _train(algorithm: str, settings: TrainSettings, builder: AgentBuilder) -> Path:
    settings = _agreed(settings)
    spaces = spaces_that_fit(settings, new_run=True)
    run = RunFolder(Path(settings.logdir).expanduser())
    if ranks().is_chief:
        run.check_vacant()
    agent = _build_agent(algorithm, settings, spaces, builder)
    find_algorithm(algorithm).start_agent(settings, agent)
    made = run.create(algorithm, flagfiles.dumps(settings)) if ranks().is_chief else run.lock()
    with deferred_signals() as should_stop, made:
        for line in settings.flags_without_effect(spaces) if ranks().is_chief else []:
            warn(line)
        _drive(run, algorithm, settings, agent, None, should_stop)
    return run.path


def resume(path: Path, options: ResumeSettings, builder: AgentBuilder = None) -> Path:
    run = RunFolder(path.expanduser())
    stored = settings_to_run(run)
    if not keep_onednn(choice := run.onednn()):
        warn(f"this process lacks the run's {ONEDNN}={choice!r}, so it may round otherwise.")
    names = "num_timesteps", "device", "num_ranks"
    given = {k: getattr(options, k) for k in names if getattr(options, k) is not None}
    settings = dataclasses.replace(stored, cluster=options.cluster, **given)
    if options.n_epochs:
        settings = settings.with_epochs(options.n_epochs)
    return on_ranks(settings, run, functools.partial(_resume, run, settings, builder))


def _resume(run: RunFolder, settings: TrainSettings, builder: AgentBuilder) -> Path:
    _agreed(settings)
    with deferred_signals() as should_stop, run.lock():
        algorithm = run.algorithm()
        if checkpoint := run.checkpoint_to_resume():
            _check_unchanged(run, settings, checkpoint)
            done = checkpoint["env_steps"]
            if not settings.iterations_left(done, checkpoint["iterations"], steps_each=1):
                if ranks().is_chief:
                    open_tables(run, done, checkpoint["logs"])
                say(f"{run.path} is at step {done:,} already; a larger --num_timesteps trains on.")
                return run.path
            run.read_logs(done)  # Refuses, before anything changes, logs that cannot go on.
        agent = _build_agent(algorithm, settings, spaces_that_fit(settings), builder)
        if checkpoint:
            agent.set_weights(checkpoint.pop("weights"))
        else:
            find_algorithm(algorithm).start_agent(settings, agent)
        is_old = run.format_version() < FORMAT_VERSION
        if ranks().is_chief and (is_old or settings != read_settings(run)):
            run.write_flags(flagfiles.dumps(settings))
        _drive(run, algorithm, settings, agent, checkpoint, should_stop)
    return run.path


def _agreed(settings: TrainSettings) -> TrainSettings:
    """With the chief's folder, whose default name holds the time."""
    own = settings.fixed_values() | {"num_timesteps": settings.num_timesteps}
    everyone = ranks().gather(own)
    if name := next((k for other in everyone for k in own if other.get(k) != own[k]), None):
        raise UserError(
            f"the ranks differ in --{name}; give all the same flags, or for runs that are to be "
            "apart, --num_ranks=1."
        )
    return dataclasses.replace(settings, logdir=ranks().from_chief(settings.logdir))


def export(path: Path, options: ExportSettings, builder: AgentBuilder = None) -> Path:
    run, output = RunFolder(path.expanduser()), Path(options.output).expanduser()
    settings = settings_to_run(run)
    check_new_folder("--output", output)
    snapshot, environment = run.snapshot(options.step), settings.environment()
    spaces = environment.spaces()
    agent = restore_agent(run, settings, spaces, snapshot, builder)
    from tf_curiosity.serving import saved_model, task_units

    description = describe(
        run.algorithm(), snapshot["env_steps"], environment.for_play(), agent.num_agents
    )
    saved_model.save(task_units.InTaskUnits(agent, spaces.action_map), description, output)
    say(f"Exported the agent of step {snapshot['env_steps']:,} to {output}")
    return output


def evaluate(path: Path, options: EvaluateSettings) -> Evaluation:
    path = path.expanduser()
    if options.video is not None:
        check_video(options.video)
    if is_export(path):
        return _evaluate_export(path, options)
    if RunFolder(path).exists():
        return _evaluate_run(RunFolder(path), options)
    raise UserError(
        f"{path} is neither a run folder nor an export; give the --logdir of `train` or the "
        "--output of `export`."
    )


def _evaluate_export(path: Path, options: EvaluateSettings) -> Evaluation:
    if options.step is not None:
        raise UserError(f"--step needs a run folder, but {path} is an export; leave it out.")
    environment, num_agents = read_description(path, options)
    start_tensorflow()
    from tf_curiosity.serving import play, saved_model

    model = saved_model.load(path)
    return play.play(model.signatures, environment, options, num_agents)


def _evaluate_run(run: RunFolder, options: EvaluateSettings) -> Evaluation:
    settings = settings_to_run(run)
    trained_in = settings.environment()
    spaces = trained_in.spaces()
    environment = environment_for_play(
        trained_in, summarise(trained_in.for_play().spaces()), options
    )
    agent = restore_agent(run, settings, spaces, run.snapshot(options.step))
    from tf_curiosity.serving import play, task_units

    signatures = task_units.InTaskUnits(agent, spaces.action_map).signatures()
    return play.play(signatures, environment, options, agent.num_agents)


def _drive(
    run: RunFolder,
    algorithm: str,
    settings: TrainSettings,
    agent: "Agent",
    checkpoint: State | None,
    should_stop: Callable[[], bool],
) -> None:
    for warning in settings.warnings(agent.spaces) if ranks().is_chief else []:
        warn(warning)
    device = start_tensorflow(settings.device)
    device += f" on each of {ranks().count} ranks" if ranks().count > 1 else ""
    from tf_curiosity.training.driver import Driver

    say(f"Training {algorithm} on {settings.env} in {run.path}\nDevice: {device}")
    say(f"Observations: {agent.observations}")
    if corrections := settings.corrections(agent.spaces):
        say(f"Corrections in force: {' '.join(corrections)} (--legacy gives the original's forms)")
    if ranks().is_chief:
        run.record_start(device, checkpoint["env_steps"] if checkpoint else 0)
    with find_algorithm(algorithm).assembly().open_loop(settings, agent) as loop:
        Driver(run, settings, agent, loop).train(checkpoint, should_stop)


def _build_agent(
    algorithm: str, settings: TrainSettings, spaces: Spaces, builder: AgentBuilder
) -> "Agent":
    start_tensorflow(settings.device, settings.deterministic)
    return (builder or find_algorithm(algorithm).assembly().build_agent)(settings, spaces)


def restore_agent(
    run: RunFolder,
    settings: TrainSettings,
    spaces: Spaces,
    snapshot: State,
    builder: AgentBuilder = None,
) -> "Agent":
    _check_unchanged(run, settings, snapshot)
    # A run from a GPU opens anywhere.
    settings = dataclasses.replace(settings, device="auto", deterministic=False)
    agent = _build_agent(run.algorithm(), settings, spaces, builder)
    agent.set_weights(snapshot["weights"])
    return agent


def spaces_that_fit(settings: TrainSettings, new_run: bool = False) -> Spaces:
    memory = psutil.virtual_memory().total // max(settings.num_ranks, 1)
    with hangs_reported(settings.env_timeout):
        with environment_faults():
            spaces = settings.environment().spaces()
        settings.check_fit(spaces, memory)
        if new_run:
            settings.check_new_run(spaces, memory)
        settings.environment().try_out()
    return spaces


def read_settings(run: RunFolder) -> TrainSettings:
    return Flags(find_algorithm(run.algorithm()).settings_class).parse(read_flags(run))


def settings_to_run(run: RunFolder) -> TrainSettings:
    """For a command that goes on to import the modules that they name."""
    settings = read_settings(run)
    announce_modules(run, settings.by_flag())
    return settings


def _check_unchanged(run: RunFolder, settings: TrainSettings, snapshot: State) -> None:
    fixed = settings.fixed_values()
    if not snapshot["settings"].keys() <= fixed.keys():
        raise UserError(
            f"{run.path} has weights of step {snapshot['env_steps']:,} from another algorithm's "
            "run; take that file out."
        )
    for name, trained_with in snapshot["settings"].items():
        if fixed[name] != trained_with:
            had = "without it" if trained_with in ("", None) else f"with --{name}={trained_with}"
            has = f"no --{name}" if fixed[name] in ("", None) else f"--{name}={fixed[name]}"
            raise UserError(f"{run.flags} has {has}, but the run was trained {had}; put that back.")


def with_logdir(algorithm: str, settings: TrainSettings) -> TrainSettings:
    new = f"runs/{algorithm}-{datetime.datetime.now():%Y%m%d-%H%M%S-%f}"
    logdir = settings.logdir or os.environ.get("OPENAI_LOGDIR") or new
    return dataclasses.replace(settings, logdir=logdir)
