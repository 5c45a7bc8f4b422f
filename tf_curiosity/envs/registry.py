"""Making a Gymnasium environment from its id."""

import math
import os
import warnings
from typing import Any

import gymnasium

from tf_curiosity.envs import noisy_tv, point
from tf_curiosity.errors import UserError
from tf_curiosity.process.objects import is_lent

gymnasium.register(
    "NoisyTV-v0", f"{noisy_tv.__name__}:NoisyTv", max_episode_steps=noisy_tv.TIME_LIMIT
)
gymnasium.register("PointEnv-v0", f"{point.__name__}:PointEnv")

_OWN_GENERATORS = "gymnasium.envs.", "ale_py.", "minigrid.envs:", "tf_curiosity."


def bare_id(env_id: str) -> str:
    """Without the module that registers it, which may move."""
    return env_id.rpartition(":")[2]


def make(env_id: str, kwargs: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    """Any module that the id names must have been imported."""
    name = bare_id(env_id)
    prepare_to_render(kwargs)
    try:
        with warnings.catch_warnings(action="ignore"):  # Every worker would repeat them.
            return gymnasium.make(name, **{"disable_env_checker": True} | kwargs)
    except Exception as error:
        # Gymnasium's own message names a near id, a retired id's successor or a missing package.
        reason = " ".join(str(error).split())[:300].rstrip(".?") or repr(error)
        if "mujoco v2 and v3" in reason:  # There it names none.
            reason = f"it is retired; its successor is {name.rpartition('-')[0]}-v5"
        raise UserError(
            f"--env={env_id!r} cannot be made ({reason}); check it and --env_kwargs, and write "
            "module:Id for an environment of your own."
        ) from error


def prepare_to_render(kwargs: dict[str, Any]) -> None:
    if kwargs.get("render_mode") == "rgb_array":  # Else pygame looks for a screen, noisily.
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")


def follows_its_seed(env_id: str) -> bool:
    """Whether the task is known to draw only from the generator that `reset` seeds."""
    spec = gymnasium.registry.get(bare_id(env_id))
    if spec is None or spec.additional_wrappers or is_lent(env_id):
        return False
    return isinstance(spec.entry_point, str) and spec.entry_point.startswith(_OWN_GENERATORS)


def successor(env_id: str) -> str:
    """The first version, from this one on, that Gymnasium still has."""
    name, _, version = env_id.rpartition("-v")
    first = int(version) if version.isdecimal() else 0
    for later in (f"{name}-v{number}" for number in range(first, first + 10)):
        spec = gymnasium.registry.get(later)
        # MuJoCo's retired ids are still listed, each with a function that raises.
        if spec and (later.endswith(("v0", "v1")) or isinstance(spec.entry_point, str)):
            return later
    return env_id


def time_limit(env: gymnasium.Env[Any, Any]) -> int:
    """Gymnasium's, or the attribute in which garage's tasks give theirs, or else 0."""
    limits = env.spec and env.spec.max_episode_steps, vars(env.unwrapped).get("max_episode_length")
    return math.ceil(
        min((x for x in limits if isinstance(x, int | float) and x < math.inf), default=0)
    )
