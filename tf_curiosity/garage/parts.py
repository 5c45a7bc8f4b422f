"""The parts of an experiment that only stand for flags. Their keywords are those flags."""

import copy
import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import keras
from gymnasium.spaces import Box

from tf_curiosity.algorithms.garage.settings import GarageSettings
from tf_curiosity.config.flags import Flags, from_keywords
from tf_curiosity.config.training import MAX_STEPS
from tf_curiosity.envs.normalize import NORMALIZE_FLAGS
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError
from tf_curiosity.process.machine import start_tensorflow


class Part:
    def __init__(self, **flags: object) -> None:
        self._flags: dict[str, Any] = {k: value for k, value in flags.items() if value is not None}


def flags_of(*parts: Part) -> dict[str, object]:
    return {name: value for part in parts for name, value in part._flags.items()}


def require(name: str, value: object, *classes: type) -> None:
    if not isinstance(value, classes):
        wanted = " or ".join(each.__name__ for each in classes)
        raise UserError(f"{name} is of the class {type(value).__name__}; give a {wanted}.")


@dataclasses.dataclass(frozen=True)
class EnvSpec:
    observation_space: Any
    action_space: Any
    max_episode_length: int


class GymEnv(Part):
    """Anything that --env takes. Training makes its own copies of it."""

    def __init__(
        self,
        env: str,
        *,
        max_episode_length: float | None = None,
        env_kwargs: Mapping[str, object] | None = None,
        atari_frames: str | None = None,
        observation_keys: Sequence[str] | None = None,
    ) -> None:
        if not isinstance(env, str):
            raise UserError("GymEnv takes an id; give your class one with gymnasium.register.")
        start_tensorflow()  # Its threads are fixed once the script has made a network.
        limit = max_episode_length and min(max_episode_length, MAX_STEPS)  # It may be infinite.
        super().__init__(
            env=env,
            max_episode_length=limit,
            env_kwargs=env_kwargs,
            atari_frames=atari_frames,
            observation_keys=observation_keys,
        )
        self._read_spaces()

    def _read_spaces(self) -> None:
        in_task_units = self._flags | {"action_scaling": "original"}
        settings = Flags(GarageSettings).parse(from_keywords(in_task_units))
        spaces = settings.environment().spaces()
        self.observation_space, self.action_space = spaces.observation_space, spaces.action_space
        limit = min(settings.max_episode_steps, spaces.time_limit or MAX_STEPS)
        self.spec = EnvSpec(self.observation_space, self.action_space, limit)


class PointEnv(GymEnv):
    def __init__(self, **arguments: Any) -> None:
        plain = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in arguments.items()}
        super().__init__("PointEnv-v0", env_kwargs=plain)


class MultiEnvWrapper(GymEnv):
    """Each episode plays one of `envs`, which may differ in their ids and arguments."""

    def __init__(
        self,
        envs: Sequence[GymEnv],
        sample_strategy: str = "uniform_random",
        mode: str = "add-onehot",
    ) -> None:
        for env in envs:
            require("each of envs", env, GymEnv)
        shared = [flags_of(env) | {"env": None, "env_kwargs": None} for env in envs]
        if not envs or "tasks" in shared[0] or any(each != shared[0] for each in shared):
            raise UserError("envs must be single tasks with one time limit and one `normalize`.")
        first = envs[0]._flags["env"]
        tasks = [
            ({} if task["env"] == first else {"env": task["env"].rpartition(":")[2]})
            | dict(task.get("env_kwargs", {}))
            for task in (env._flags for env in envs)
        ]
        flags = {"tasks": json.dumps(tasks), "sample_strategy": sample_strategy, "mode": mode}
        Part.__init__(self, **shared[0] | flags | {"env": first})
        self._read_spaces()
        self.task_space = Box(0, 1, (len(envs),))


def normalize(env: GymEnv, **options: object) -> GymEnv:
    require("env", env, GymEnv)
    if stray := set(options) - set(NORMALIZE_FLAGS):
        raise UserError(f"normalize has no {min(stray)}; it takes {', '.join(NORMALIZE_FLAGS)}.")
    normalized = copy.copy(env)
    normalized._flags = flags_of(env) | options | {"normalize": True}
    return normalized


class PathBuffer(Part):
    def __init__(self, capacity_in_transitions: float) -> None:
        super().__init__(capacity_in_transitions=capacity_in_transitions)


class AddOrnsteinUhlenbeckNoise(Part):
    def __init__(self, env_spec: Spaces, policy: keras.Model, **options: object) -> None:
        super().__init__(exploration="ou", **options)


class _DecayingExploration(Part):
    _kind: ClassVar[str]

    def __init__(
        self,
        env_spec: Spaces,
        policy: keras.Model,
        total_timesteps: float | None = None,
        **options: object,
    ) -> None:
        super().__init__(exploration=self._kind, total_timesteps=total_timesteps, **options)


class AddGaussianNoise(_DecayingExploration):
    _kind = "gaussian"


class EpsilonGreedyPolicy(_DecayingExploration):
    _kind = "epsilon_greedy"
