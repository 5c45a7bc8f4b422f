"""A run folder or an export, as something to play. It is checked before TensorFlow is imported."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tf_curiosity.commands.agents import (
    build_agent,
    check_unchanged,
    restore_agent,
    settings_to_run,
)
from tf_curiosity.config.commands import EvaluateSettings
from tf_curiosity.config.training import TrainSettings
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.errors import UserError
from tf_curiosity.process.machine import start_tensorflow
from tf_curiosity.process.objects import PYTHON, is_missing
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.serving.description import (
    chosen_agents,
    environment_for_play,
    is_export,
    read_description,
    reading_description,
    task_spaces,
)
from tf_curiosity.serving.shipped import agent_names, locate
from tf_curiosity.state import State

if TYPE_CHECKING:
    from tf_curiosity.serving.policy import Policy
    from tf_curiosity.serving.signatures import Signatures
    from tf_curiosity.training.agent import Agent


class Playable(NamedTuple):
    environment: EnvironmentSpec
    load: Callable[[], tuple["Signatures", int | None]]  # with the number of agents, if several


def open_playable(path: Path, options: EvaluateSettings) -> Playable:
    path = locate(path)
    if is_export(path):
        environment, num_agents = read_description(path, options)
        return Playable(environment, lambda: (_load_export(path, options), num_agents))
    if RunFolder(path).exists():
        return _open_run(RunFolder(path), options)
    raise UserError(
        f"{path} is neither a run folder nor an export; give the --logdir of `train`, the "
        f"--output of `export`, or a trained agent's name: {', '.join(agent_names())}."
    )


def load_policy(path: Path, options: EvaluateSettings) -> "Policy":
    """An export needs no environment for this, and so none of its user's code."""
    if is_export(path := locate(path)):
        with reading_description(path) as (environment, _, num_agents):
            environment.reward_in_training(0.0)
        signatures = _load_export(path, options)
    else:
        environment, load = open_playable(path, options)
        signatures, num_agents = load()
    from tf_curiosity.serving.policy import Policy

    agent = chosen_agents(options.agent, num_agents)[0]
    return Policy(signatures, environment.reward_in_training, options.greedy, options.seed, agent)


def _load_export(path: Path, options: EvaluateSettings) -> "Signatures":
    if options.chosen_step is not None:
        raise UserError(f"--step needs a run folder, but {path} is an export; leave it out.")
    start_tensorflow()
    from tf_curiosity.serving import saved_model

    return saved_model.load(path)


def _open_run(run: RunFolder, options: EvaluateSettings) -> Playable:
    settings = settings_to_run(run)
    trained_in = settings.environment()
    if any(map(is_missing, trained_in.named_code)):  # What is to be played may stand in for it.
        wrappers = options.env_wrapper if options.replaces_wrappers else settings.env_wrapper
        env = options.env or settings.env
        trained_in = dataclasses.replace(settings, env=env, env_wrapper=wrappers).environment()
    stored = run.snapshot(options.chosen_step)
    snapshot = {name: stored[name] for name in ("env_steps", "settings", "weights")}
    spaces = trained_in.spaces()

    def load() -> tuple["Signatures", int | None]:
        agent = _acting_agent(run, settings, spaces, snapshot)
        from tf_curiosity.serving.signatures import build_signatures

        return build_signatures(agent, spaces), agent.num_agents

    return Playable(environment_for_play(trained_in, task_spaces(spaces), options), load)


def _acting_agent(
    run: RunFolder, settings: TrainSettings, spaces: Spaces, snapshot: State
) -> "Agent":
    """Acting needs no bonus, so a script's own is left alone. It may be training still."""
    if not any(f"{module}:" in getattr(settings, "bonus", "") for module in (PYTHON, "__main__")):
        return restore_agent(run, settings, spaces, snapshot)
    check_unchanged(run, settings, snapshot)
    changes: dict[str, Any] = {"bonus": "", "bonus_kwargs": "", "device": "auto"}
    agent = build_agent(run.algorithm(), dataclasses.replace(settings, **changes), spaces, None)
    agent.bonus = None
    agent.set_weights({k: x for k, x in snapshot["weights"].items() if not k.startswith("bonus/")})
    return agent
