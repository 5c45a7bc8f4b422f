"""The asset that tells what an export expects."""

import dataclasses
import json
from pathlib import Path

from tf_curiosity.envs.spec import PIPELINES, EnvironmentSpec
from tf_curiosity.errors import UserError
from tf_curiosity.runs.formats import FORMAT_VERSION, check_version

ASSET_NAME = "tf_curiosity.json"


def is_export(path: Path) -> bool:
    return (path / "saved_model.pb").is_file() and (path / "assets" / ASSET_NAME).is_file()


def describe(algorithm: str, env_steps: int, environment: EnvironmentSpec) -> str:
    description = {
        "format_version": FORMAT_VERSION,
        "algorithm": algorithm,
        "env_steps": env_steps,
        "environment": dataclasses.asdict(environment),
        "preprocessing": PIPELINES[environment.pipeline].__doc__,
    }
    return json.dumps(description, indent=2) + "\n"


def expected_environment(export: Path) -> EnvironmentSpec:
    path = export / "assets" / ASSET_NAME
    try:
        description = json.loads(path.read_bytes())
        check_version(description["format_version"], path)
        environment = EnvironmentSpec(**description["environment"])
        environment.make(seed=0)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged ({error!r}); export the run again.") from error
    return environment
