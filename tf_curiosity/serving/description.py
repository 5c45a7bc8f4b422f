"""The asset that tells what an export expects, and the environment in which to play it."""

import contextlib
import dataclasses
import inspect
import json
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tf_curiosity.config.commands import EvaluateSettings
from tf_curiosity.config.settings import json_object, read_wrappers
from tf_curiosity.envs.emulator import GAME_OPTIONS, wants_pipeline
from tf_curiosity.envs.environment import Environment
from tf_curiosity.envs.registry import bare_id
from tf_curiosity.envs.spaces import brief, summarise
from tf_curiosity.envs.spec import PIPELINES, EnvironmentSpec
from tf_curiosity.envs.wrappers import is_harmless
from tf_curiosity.errors import UserError
from tf_curiosity.process.objects import is_lent
from tf_curiosity.runs.formats import FORMAT_VERSION, check_version
from tf_curiosity.runs.migrations import upgraded_description

ASSET_NAME = "tf_curiosity.json"


def is_export(path: Path) -> bool:
    return (path / "saved_model.pb").is_file() and (path / "assets" / ASSET_NAME).is_file()


def task_spaces(env: Environment) -> dict[str, str]:
    """A summary of those that its agent's export has, which are the task's own."""
    entries = {"observations": str(env.observation_map)} if env.observation_map else {}
    return summarise(env) | entries | {"actions": brief(env.action_map.task_space)}


def describe(
    algorithm: str, env_steps: int, environment: EnvironmentSpec, num_agents: int | None
) -> str:
    description = {
        "format_version": FORMAT_VERSION,
        "algorithm": algorithm,
        "env_steps": env_steps,
        "environment": dataclasses.asdict(environment),
        "preprocessing": inspect.getdoc(PIPELINES[environment.pipeline]),
        "spaces": task_spaces(environment.spaces()),
        "agents": num_agents,
    }
    return json.dumps(description, indent=2) + "\n"


class Description(NamedTuple):
    environment: EnvironmentSpec
    spaces: dict[str, str]
    num_agents: int | None  # if the export has a choice of them


@contextlib.contextmanager
def reading_description(export: Path) -> Iterator[Description]:
    """Around its first use too, where damage may show."""
    path = export / "assets" / ASSET_NAME
    try:
        stored = json.loads(path.read_bytes())
        check_version(stored["format_version"], path)
        stored = upgraded_description(stored)
        environment = EnvironmentSpec(**stored["environment"])
        yield Description(environment, dict(stored["spaces"]), int(stored["agents"] or 0) or None)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(f"{path} is damaged ({error!r}); export the run again.") from error


def read_description(export: Path, options: EvaluateSettings) -> tuple[EnvironmentSpec, int | None]:
    """The environment to play, and the number of agents if the export has a choice of them."""
    with reading_description(export) as (trained_in, spaces, num_agents):
        env_id, names = trained_in.env_id, [name for name, _ in trained_in.wrappers]
        if ":" in env_id and trained_in.is_gymnasium and not (options.env or is_lent(env_id)):
            raise UserError(
                f"{export} was trained in a module's environment, and an export may not import "
                f"code; if you trust that module, add --env={shlex.quote(env_id)}"
            )
        if not (options.replaces_wrappers or all(is_harmless(k) or is_lent(k) for k in names)):
            texts = (name + (json.dumps(x) if x else "") for name, x in trained_in.wrappers)
            raise UserError(
                f"{export} was trained with a module's wrapper, and an export may not import code; "
                f"if you trust it, add {shlex.join(f'--env_wrapper={text}' for text in texts)}"
            )
        return environment_for_play(trained_in, spaces, options), num_agents


def chosen_agents(agent: int | None, num_agents: int | None) -> Sequence[int]:
    if agent is None:
        return range(num_agents or 1)
    if agent >= (num_agents or 0):
        fix = f"give one from 0 to {num_agents - 1}" if num_agents else "leave it out"
        raise UserError(f"--agent={agent} is not among this run's agents; {fix}.")
    return [agent]


def environment_for_play(
    trained_in: EnvironmentSpec, spaces: dict[str, str], options: EvaluateSettings
) -> EnvironmentSpec:
    """The one of training, or that of --env and --env_kwargs if the agent fits it."""
    env_id = options.env or trained_in.env_id
    environment = dataclasses.replace(trained_in.for_play(), env_id=env_id)
    is_other = bare_id(env_id) != bare_id(trained_in.env_id)
    kwargs = json_object("env_kwargs", options.env_kwargs)
    replaces_kwargs = options.env_kwargs is not None or is_other
    if options.env_wrapper and not environment.is_gymnasium:
        raise UserError("--env_wrapper does not apply to an Atari pipeline; leave it out.")
    if environment.is_gymnasium:
        if options.replaces_wrappers:
            environment = environment.with_options(wrappers=read_wrappers(options.env_wrapper))
        if replaces_kwargs:
            environment = environment.with_options(kwargs=kwargs)
            changed = {*kwargs, *(["env"] if is_other else [])}
            if fixed := changed & set().union(*environment.options.get("tasks", ())):
                raise UserError(
                    f"the run's --tasks each set their own {min(fixed)!r}, so --env and "
                    "--env_kwargs cannot; leave that out."
                )
    elif not wants_pipeline(env_id) or kwargs.keys() - GAME_OPTIONS:
        raise UserError(
            f"the agent was trained on {trained_in.env_id}; give --env another Atari id, and in "
            f"--env_kwargs only {', '.join(GAME_OPTIONS)}."
        )
    elif replaces_kwargs:
        environment = environment.with_options(game=kwargs)

    for name, found in task_spaces(environment.spaces()).items():
        if found != spaces[name]:
            raise UserError(
                f"--env={env_id!r} has {name} in {found}; choose one with "
                f"{spaces[name]}, which the agent was trained on."
            )
    if options.video is None:
        return environment
    try:
        environment.for_filming().spaces()
    except UserError as error:
        raise UserError(
            "--video needs an environment that renders, but this one cannot be made with "
            "render_mode='rgb_array'; leave it out."
        ) from error
    return environment.for_filming()
