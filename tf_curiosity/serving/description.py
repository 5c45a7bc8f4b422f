"""The asset that tells what an export expects, and the environment in which to play it."""

import dataclasses
import inspect
import json
import shlex
from pathlib import Path

from tf_curiosity.config.commands import EvaluateSettings
from tf_curiosity.config.settings import json_object
from tf_curiosity.envs.emulator import GAME_OPTIONS, wants_pipeline
from tf_curiosity.envs.environment import Environment
from tf_curiosity.envs.registry import bare_id
from tf_curiosity.envs.spaces import brief, summarise
from tf_curiosity.envs.spec import PIPELINES, EnvironmentSpec
from tf_curiosity.errors import UserError
from tf_curiosity.runs.formats import FORMAT_VERSION, check_version
from tf_curiosity.runs.migrations import upgraded_description

ASSET_NAME = "tf_curiosity.json"


def is_export(path: Path) -> bool:
    return (path / "saved_model.pb").is_file() and (path / "assets" / ASSET_NAME).is_file()


def task_spaces(env: Environment) -> dict[str, str]:
    """A summary of those that its agent's export has, which gives the task's actions."""
    return summarise(env) | {"actions": brief(env.action_map.task_space)}


def describe(
    algorithm: str, env_steps: int, environment: EnvironmentSpec, num_agents: int | None
) -> str:
    description = {
        "format_version": FORMAT_VERSION,
        "algorithm": algorithm,
        "env_steps": env_steps,
        "environment": dataclasses.asdict(environment),
        "preprocessing": inspect.getdoc(PIPELINES[environment.pipeline]),
        "spaces": summarise(environment.spaces()),
        "agents": num_agents,
    }
    return json.dumps(description, indent=2) + "\n"


def read_description(export: Path, options: EvaluateSettings) -> tuple[EnvironmentSpec, int | None]:
    """The environment to play, and the number of agents if the export has a choice of them."""
    path = export / "assets" / ASSET_NAME
    try:
        description = json.loads(path.read_bytes())
        check_version(description["format_version"], path)
        description = upgraded_description(description)
        trained_in = EnvironmentSpec(**description["environment"])
        if ":" in trained_in.env_id and trained_in.is_gymnasium and options.env is None:
            raise UserError(
                f"{export} was trained in a module's environment, and an export may not import "
                f"code; if you trust that module, add --env={shlex.quote(trained_in.env_id)}"
            )
        environment = environment_for_play(trained_in, dict(description["spaces"]), options)
        return environment, int(description["agents"] or 0) or None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(f"{path} is damaged ({error!r}); export the run again.") from error


def environment_for_play(
    trained_in: EnvironmentSpec, spaces: dict[str, str], options: EvaluateSettings
) -> EnvironmentSpec:
    """The one of training, or that of --env and --env_kwargs if the agent fits it."""
    env_id = options.env or trained_in.env_id
    environment = dataclasses.replace(trained_in.for_play(), env_id=env_id)
    is_other = bare_id(env_id) != bare_id(trained_in.env_id)
    kwargs = json_object("env_kwargs", options.env_kwargs)
    replaces_kwargs = options.env_kwargs is not None or is_other
    if environment.is_gymnasium:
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

    for name, found in summarise(environment.spaces()).items():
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
