"""garage's `params.pkl`: the live algorithm, whose attributes also tell its settings."""

import dataclasses
import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from tf_curiosity.config.optimizers import OPTIONS
from tf_curiosity.envs.normalize import NORMALIZE_FLAGS
from tf_curiosity.legacy.pickles import Inert, as_array, attributes, follow
from tf_curiosity.legacy.saved import Saved

_ALGORITHMS = {
    **{name: (name.lower(),) for name in ("DDPG", "TD3", "DQN", "REPS", "VPG", "PPO", "TRPO")},
    **{"NPO": ("vpg", "ppo", "trpo"), "TENPO": ("te_ppo",), "TEPPO": ("te_ppo",)},
}
_EXPLORATIONS = {
    "AddOrnsteinUhlenbeckNoise": "ou",
    "AddGaussianNoise": "gaussian",
    "EpsilonGreedyPolicy": "epsilon_greedy",
}
_RENAMED = {
    "tau": "target_update_tau",
    "max_episode_length": "max_episode_steps",
    "capacity": "capacity_in_transitions",
    "decay_period": "total_timesteps",
    "feature_names": "features",
}
_POINT_ARGUMENTS = "goal", "arena_size", "done_bonus", "never_done", "max_episode_length"
_MAX_WRAPPERS = 50


def read(path: Path, snapshot: dict[str, Any], objects: list[Inert]) -> Saved:
    """Its flags are candidates: an algorithm takes those that it has."""
    algo = snapshot["algo"]
    parts = {role: follow(algo, role) for role in ("policy", "qf", "qf2", "baseline", "inference")}
    parts["encoder"] = follow(algo, "policy", "encoder")
    parts = {role: part for role, part in parts.items() if attributes(part)}

    arrays: dict[str, np.ndarray] = {}
    for each in objects:
        arrays |= attributes(each).get("default_parameters") or {}
    arrays |= _other_arrays(algo)

    flags = _plain(algo) | _plain(snapshot.get("train_args")) | {"seed": snapshot.get("seed")}
    flags |= _plain(follow(algo, "replay_buffer")) | _exploration(algo) | _entropy(algo)
    if isinstance(dual := follow(algo, "dual_optimizer_args"), dict):
        flags["dual_optimizer.maxiter"] = dual.get("maxiter")
    flags |= _environment(snapshot.get("env"))
    for role, part in parts.items():
        options = _plain(follow(part, "model")) | _plain(part) | {"kind": part.name}
        flags |= _under(role, options | _optimizer(part, "optimizer"))
    flags |= _optimizer(algo, "optimizer") | _optimizer(algo, "inference_optimizer")

    return Saved(
        path,
        {name: as_array(value) for name, value in arrays.items()},
        {name: value for name, value in flags.items() if value is not None},
        _ALGORITHMS.get(algo.name, ()),
        {role: str(follow(part, "name")) for role, part in parts.items()},
        "the replay, and the exploration's decay" if follow(algo, "replay_buffer") else "",
    )


def _other_arrays(algo: Inert) -> dict[str, np.ndarray]:
    """What is no variable there, under names of our own."""
    # Only these copies of the task were ever stepped.
    copies = [follow(algo, "eval_env"), *(follow(algo, "sampler", "envs") or [])]
    stepped = next((each for env in copies if (each := _normalized(env))), {})
    found = {"coeffs": follow(algo, "baseline", "coeffs")}
    found |= {name: follow(algo, name) for name in ("param_eta", "param_v")}
    for kind in "obs", "reward":
        # With Ray not even those were, and their statistics are the starting ones.
        if stepped.get(f"normalize_{kind}") and np.any(stepped[f"{kind}_mean"]):
            found |= {name: stepped[name] for name in (f"{kind}_mean", f"{kind}_var")}
    return {name: np.asarray(value, float) for name, value in found.items() if value is not None}


def _plain(part: Any) -> dict[str, Any]:
    """Its attributes that a flag could hold."""
    flags = {}
    for name, value in attributes(part).items():
        if name.endswith("nonlinearity"):
            value = "linear" if value is None else getattr(value, "name", "").removesuffix("_v2")
        elif value is None:
            value = {"min_std": 0, "batch_size": 0}.get(name)
        elements = value if isinstance(value, tuple | list) else [value]
        plain = all(isinstance(each, int | float | str) for each in elements)
        if plain and value not in ("softmax", math.inf):
            flags[_RENAMED.get(name, name)] = value
    return flags


def _under(group: str, flags: dict[str, Any]) -> dict[str, Any]:
    if not str(flags.get("name")).isidentifier():
        flags.pop("name", None)
    return {f"{group}.{name}": value for name, value in flags.items()}


def _optimizer(owner: Inert, role: str) -> dict[str, Any]:
    optimizer = follow(owner, role)
    for kind, options in OPTIONS.items():
        if attributes(optimizer) and optimizer.name.lower() == kind.lower():
            found, approach = _plain(optimizer), follow(optimizer, "hvp_approach")
            found |= _plain(approach) | ({"hvp_approach": approach.name} if approach else {})
            if isinstance(rate := follow(optimizer, "learning_rate"), dict):
                found |= {
                    k: v for k, v in rate.items() if isinstance(v, int | float)
                }  # or a default
            names = [field.name for field in dataclasses.fields(options)]
            return _under(role, {"kind": kind} | {name: found.get(name) for name in names})
    return {}


def _exploration(algo: Inert) -> dict[str, Any]:
    if "exploration_policy" not in attributes(algo):
        return {}
    if (strategy := follow(algo, "exploration_policy")) is None:
        return {"exploration": "none"}
    flags = _plain(strategy) | {"exploration": _EXPLORATIONS.get(strategy.name)}
    return flags | ({"decay_ratio": 1} if "total_timesteps" in flags else {})


def _entropy(algo: Inert) -> dict[str, str]:
    if follow(algo, "maximum_entropy"):
        return {"entropy_method": "max"}
    # The spelling is garage's.
    return {"entropy_method": "regularized"} if follow(algo, "entropy_regularzied") else {}


def _layers(env: Any) -> list[Inert]:
    """A task's wrappers from the outside in, and the task."""
    layers: list[Inert] = []
    while isinstance(env, Inert) and len(layers) < _MAX_WRAPPERS:
        layers.append(env)
        env = follow(env, "env")
    return layers


def _normalized(env: Any) -> dict[str, Any]:
    return next((attributes(each) for each in _layers(env) if each.name == "NormalizedEnv"), {})


def _environment(env: Any) -> dict[str, Any]:
    normalized = _normalized(env)
    flags = {name: normalized.get(name) for name in NORMALIZE_FLAGS}
    flags["normalize"] = bool(normalized)
    several = next((each for each in _layers(env) if follow(each, "task_envs")), None)
    tasks = [_task(each) for each in follow(several, "task_envs") or [env]]
    first, arguments = tasks[0]
    if several is None:
        return flags | {"env": first, "env_kwargs": json.dumps(arguments) if arguments else None}
    listed = [kwargs | ({} if name == first else {"env": name}) for name, kwargs in tasks]
    strategy = follow(several, "sample_strategy").name.removesuffix("_strategy")
    flags |= {"env": first, "tasks": json.dumps(listed)}
    return flags | {"sample_strategy": strategy, "mode": follow(several, "mode")}


def _task(env: Any) -> tuple[str | None, dict[str, Any]]:
    """Its id, if the file has it, and its arguments."""
    for layer in _layers(env):
        if layer.name == "PointEnv":
            arguments = {
                name: np.asarray(follow(layer, name)).tolist() for name in _POINT_ARGUMENTS
            }
            return "PointEnv-v0", {k: v for k, v in arguments.items() if v not in (None, math.inf)}
        if isinstance(name := follow(layer, "spec", "id"), str):
            return name.rpartition(":")[2], {}  # A file never gets a module imported.
    return None, {}  # MuJoCo and Atari pickle only their arguments.
