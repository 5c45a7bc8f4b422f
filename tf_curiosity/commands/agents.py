"""From settings or a run folder to an agent: the steps that the commands share."""

import dataclasses
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

import psutil

from tf_curiosity.algorithms import find_algorithm
from tf_curiosity.config.flags import Flags, from_keywords
from tf_curiosity.config.training import TrainSettings
from tf_curiosity.envs.faults import environment_faults, hangs_reported
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError
from tf_curiosity.process.machine import sparing_gpus, start_tensorflow
from tf_curiosity.runs.flags import announce_modules, read_flags
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.state import State

if TYPE_CHECKING:
    from tf_curiosity.training.agent import Agent

# In place of the algorithm's own, for a script that brings its networks.
AgentBuilder = Callable[[Any, Spaces], "Agent"] | None


def read_settings(run: RunFolder) -> TrainSettings:
    return Flags(find_algorithm(run.algorithm()).settings_class).parse(read_flags(run))


def settings_to_run(run: RunFolder) -> TrainSettings:
    """For a command that goes on to import the modules that they name."""
    settings = read_settings(run)
    announce_modules(run, from_keywords(settings.by_flag()))
    return settings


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


def placement(
    settings: TrainSettings, spaces: Spaces, builder: AgentBuilder
) -> AbstractContextManager[None]:
    """To build and train an agent in. A script's own networks are where it has put them."""
    small = settings.device == "auto" and not builder and settings.is_quicker_on_a_cpu(spaces)
    return sparing_gpus() if small else nullcontext()


def build_agent(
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
    check_unchanged(run, settings, snapshot)
    # A run from a GPU opens anywhere.
    settings = dataclasses.replace(settings, device="auto", deterministic=False)
    agent = build_agent(run.algorithm(), settings, spaces, builder)
    agent.set_weights(snapshot["weights"])
    return agent


def check_unchanged(run: RunFolder, settings: TrainSettings, snapshot: State) -> None:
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
