"""The parts of an experiment that only stand for flags. Their keywords are those flags."""

import copy
from collections.abc import Mapping
from typing import Any

import keras

from tf_curiosity.config.flags import Flags, from_keywords
from tf_curiosity.config.off_policy import OffPolicySettings
from tf_curiosity.errors import UserError
from tf_curiosity.spaces import Spaces


class Part:
    def __init__(self, **flags: object) -> None:
        self._flags = flags


def flags_of(*parts: Part) -> dict[str, object]:
    return {name: value for part in parts for name, value in part._flags.items()}


class GymEnv(Part):
    """Anything that --env takes. Training makes its own copies of it."""

    def __init__(
        self,
        env: str,
        *,
        max_episode_length: int | None = None,
        env_kwargs: Mapping[str, object] | None = None,
    ) -> None:
        if not isinstance(env, str):
            raise UserError("GymEnv takes an id; give your class one with gymnasium.register.")
        super().__init__(env=env, max_episode_length=max_episode_length, env_kwargs=env_kwargs)
        settings = Flags(OffPolicySettings).parse(from_keywords(self._flags))
        self.spec: Spaces = settings.environment().spaces()


class PointEnv(GymEnv):
    def __init__(self, **arguments: Any) -> None:
        plain = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in arguments.items()}
        super().__init__("PointEnv-v0", env_kwargs=plain)


def normalize(env: GymEnv, **options: object) -> GymEnv:
    normalized = copy.copy(env)
    normalized._flags = flags_of(env) | options | {"normalize": True}
    return normalized


class PathBuffer(Part):
    def __init__(self, capacity_in_transitions: float) -> None:
        super().__init__(capacity_in_transitions=capacity_in_transitions)


class AddOrnsteinUhlenbeckNoise(Part):
    def __init__(self, env_spec: Spaces, policy: keras.Model, **options: object) -> None:
        super().__init__(exploration="ou", **options)


class AddGaussianNoise(Part):
    def __init__(
        self,
        env_spec: Spaces,
        policy: keras.Model,
        total_timesteps: float | None = None,
        **options: object,
    ) -> None:
        super().__init__(exploration="gaussian", total_timesteps=total_timesteps, **options)


class EpsilonGreedyPolicy(Part):
    def __init__(
        self,
        env_spec: Spaces,
        policy: keras.Model,
        total_timesteps: float | None = None,
        **options: object,
    ) -> None:
        super().__init__(exploration="epsilon_greedy", total_timesteps=total_timesteps, **options)
