"""The `train` command: a new run folder, and training in it."""

import dataclasses
import datetime
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from tf_curiosity.algorithms import find_algorithm
from tf_curiosity.algorithms.seeds import evaluation_seed
from tf_curiosity.commands import fine_tuning
from tf_curiosity.commands.agents import (
    AgentBuilder,
    build_agent,
    placement,
    spaces_that_fit,
)
from tf_curiosity.config import flagfiles
from tf_curiosity.config.commands import EvaluateSettings
from tf_curiosity.config.training import TrainSettings
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError
from tf_curiosity.process.machine import start_tensorflow
from tf_curiosity.process.ranks import ranks
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.progress import quietly, say, warn
from tf_curiosity.runs.signals import deferred_signals
from tf_curiosity.state import State
from tf_curiosity.training.callback import Callback, Function
from tf_curiosity.training.distributed.launching import on_ranks

if TYPE_CHECKING:
    from tf_curiosity.training.agent import Agent


def train(
    algorithm: str,
    settings: TrainSettings,
    builder: AgentBuilder = None,
    callback: Function | None = None,
) -> Path:
    settings = with_logdir(algorithm, settings)
    run = RunFolder(Path(settings.logdir).expanduser())
    if settings.num_ranks > 1:  # Not after the seconds that it takes to start them.
        spaces_that_fit(settings, new_run=True)
        run.check_vacant()
    with Callback(callback, settings.num_ranks) as follower:
        job = functools.partial(_train, algorithm, settings, builder, follower)
        return on_ranks(settings, run, job)


def _train(
    algorithm: str, settings: TrainSettings, builder: AgentBuilder, callback: Callback
) -> Path:
    settings = agree_on(settings)
    spaces = spaces_that_fit(settings, new_run=True)
    run = RunFolder(Path(settings.logdir).expanduser())
    if ranks().is_chief:
        run.check_vacant()
    source = fine_tuning.read_source(settings)
    with placement(settings, spaces, builder):
        agent = new_agent(algorithm, settings, spaces, builder, source)
        flags = flagfiles.dumps(settings)
        made = run.create(algorithm, flags) if ranks().is_chief else run.lock()
        with deferred_signals() as should_stop, made:
            for line in settings.flags_without_effect(spaces) if ranks().is_chief else []:
                warn(line)
            drive(run, algorithm, settings, agent, None, should_stop, callback)
    return run.path


def new_agent(
    algorithm: str,
    settings: TrainSettings,
    spaces: Spaces,
    builder: AgentBuilder,
    source: State | None,
) -> "Agent":
    """With the weights that a run starts from."""
    agent = build_agent(algorithm, settings, spaces, builder)
    if any(bonus.was_trained for bonus in agent.bonuses()):
        raise UserError(
            "bonus= has been trained by an earlier run; give a new instance, its class or a "
            "partial, and init_from to go on from that run's weights."
        )
    find_algorithm(algorithm).start_agent(settings, agent)
    if source:
        fine_tuning.take_over(source, settings, agent)
    return agent


def with_logdir(algorithm: str, settings: TrainSettings) -> TrainSettings:
    new = f"runs/{algorithm}-{datetime.datetime.now():%Y%m%d-%H%M%S-%f}"
    logdir = settings.logdir or os.environ.get("OPENAI_LOGDIR") or new
    return dataclasses.replace(settings, logdir=logdir)


def agree_on(settings: TrainSettings) -> TrainSettings:
    """With the chief's folder, whose default name holds the time."""
    flags = settings.fixed_values() | {"num_timesteps": settings.num_timesteps}
    everyone = ranks().gather(flags)
    if name := next((k for other in everyone for k in flags if other.get(k) != flags[k]), None):
        raise UserError(
            f"the ranks differ in --{name}; give all the same flags, or for runs that are to be "
            "apart, --num_ranks=1."
        )
    return dataclasses.replace(settings, logdir=ranks().from_chief(settings.logdir))


def drive(
    run: RunFolder,
    algorithm: str,
    settings: TrainSettings,
    agent: "Agent",
    checkpoint: State | None,
    should_stop: Callable[[], bool],
    callback: Callback,
) -> None:
    for warning in settings.warnings(agent.spaces) if ranks().is_chief else []:
        warn(warning)
    device = start_tensorflow(settings.device)
    device += f" on each of {ranks().count} ranks" if ranks().count > 1 else ""
    from tf_curiosity.training.driver import Driver

    say(f"Training {algorithm} on {settings.env} in {run.path}\nDevice: {device}")
    say(f"Observations: {agent.observations}")
    if entries := getattr(agent.spaces, "observation_map", None):
        say(f"Entries: {entries}")
        if entries.left_out:
            say(f"Left out, as it is text: {', '.join(entries.left_out)}")
    if corrections := settings.corrections(agent.spaces):
        say(f"Corrections in force: {' '.join(corrections)} (--legacy gives the original's forms)")
    if ranks().is_chief:
        run.record_start(device, checkpoint["env_steps"] if checkpoint else 0)
    with find_algorithm(algorithm).assembly().open_loop(settings, agent) as loop:
        for bonus in agent.bonuses():
            bonus.was_trained = True
        evaluate = _evaluator(settings, agent) if settings.eval_every and ranks().is_chief else None
        Driver(run, settings, agent, loop, evaluate).train(checkpoint, should_stop, callback)


def _evaluator(settings: TrainSettings, agent: "Agent") -> Callable[[], float]:
    """It plays as `evaluate` does, in environments and with draws of its own."""
    from tf_curiosity.serving.play import Player
    from tf_curiosity.serving.signatures import build_signatures

    environment = settings.environment()
    signatures = build_signatures(agent, environment.spaces())
    options = EvaluateSettings(episodes=settings.eval_episodes, seed=evaluation_seed(settings.seed))
    player = Player(signatures, environment.for_play(), options, agent.num_agents)

    def mean_return() -> float:
        with quietly():
            return player.play().mean_return

    return mean_return
