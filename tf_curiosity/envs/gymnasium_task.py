"""Any Gymnasium environment, as training needs it."""

import math
import os
import warnings
import zlib
from typing import Any

import gymnasium
import numpy as np

from tf_curiosity.envs import noisy_tv, point
from tf_curiosity.envs.environment import Episode, NotRestoredError, Step
from tf_curiosity.errors import RunError, UserError
from tf_curiosity.spaces import check_spaces, conform
from tf_curiosity.state import State
from tf_curiosity.user_code import import_named

gymnasium.register(
    "NoisyTV-v0", f"{noisy_tv.__name__}:NoisyTv", max_episode_steps=noisy_tv.TIME_LIMIT
)
gymnasium.register("PointEnv-v0", f"{point.__name__}:PointEnv")


class GymnasiumTask:
    """The environment's own observations, unchanged. A time limit ends an episode."""

    def __init__(
        self,
        env_id: str,
        seed: int,
        *,
        kwargs: dict[str, Any],
        max_episode_steps: int,
        reward_scale: float,
        multi_actions: bool = False,
        clip_actions: bool = True,
    ) -> None:
        self._env = _make(env_id, kwargs)
        self.observation_space: Any = self._env.observation_space
        self.action_space: Any = self._env.action_space
        check_spaces(self.observation_space, self.action_space, f"--env={env_id!r}", multi_actions)
        self._clips = clip_actions and isinstance(self.action_space, gymnasium.spaces.Box)
        self.steps_per_second: float = self._env.metadata.get("render_fps") or 30
        self.time_limit = _time_limit(self._env)
        self._max_episode_steps, self._reward_scale = max_episode_steps, reward_scale

        # Gymnasium cannot save an environment, but an episode's seed and actions can replay it.
        self._episode_seeds = np.random.default_rng(seed)
        self._episode_seed: int | None = None  # None between episodes
        self._actions: list[Any] = []
        self._checksum = 0  # of all that the episode has shown and paid
        self._total_reward = 0.0

    def reset(self) -> np.ndarray:
        return self._start(int(self._episode_seeds.integers(2**31)))

    def step(self, action: Any) -> Step:
        self._actions.append(action)
        space = self.action_space
        action = space.dtype.type(action)  # as `space.sample` gives it, a scalar or an array
        if self._clips:
            action = np.minimum(np.maximum(action, space.low), space.high)
        observation, reward, terminated, truncated, info = self._env.step(action)
        if not math.isfinite(reward):  # In a replay it would spoil every later checkpoint.
            raise RunError(f"the environment gave a reward that is not finite ({reward})")
        self._total_reward += float(reward)

        episode = None
        timeout = truncated or len(self._actions) >= self._max_episode_steps
        if terminated or timeout:
            episode = Episode(self._total_reward, len(self._actions), rooms=[])
            self._episode_seed = None
        return Step(
            self._observe(observation),
            self._reward_scale * float(reward),
            episode,
            terminal=bool(terminated and not timeout),  # garage's rule for both at once
            success=bool(info["success"]) if "success" in info else None,
        )

    def render(self) -> np.ndarray:
        return np.asarray(self._env.render())

    def close(self) -> None:
        self._env.close()

    def _start(self, episode_seed: int) -> np.ndarray:
        self._episode_seed, self._actions = episode_seed, []
        self._checksum, self._total_reward = 0, 0.0
        observation, _ = self._env.reset(seed=episode_seed)
        return self._observe(observation)

    def _observe(self, raw: Any) -> np.ndarray:
        space = self.observation_space
        try:
            observation = conform(raw, space)  # a copy: some tasks reuse their array
            if observation.shape != space.shape:
                raise ValueError(f"it has shape {observation.shape}, not {space.shape}")
        except ValueError as error:
            raise RunError(f"the environment gave a wrong observation ({error})") from error
        shown = observation.tobytes() + self._total_reward.hex().encode()
        self._checksum = zlib.crc32(shown, self._checksum)
        return observation

    def get_state(self) -> State:
        return {
            "episode_seeds": self._episode_seeds.bit_generator.state,
            "episode_seed": self._episode_seed,
            "actions": np.array([] if self._episode_seed is None else self._actions),
            "checksum": self._checksum,
        }

    def set_state(self, state: State) -> None:
        self._episode_seeds.bit_generator.state = state["episode_seeds"]
        if state["episode_seed"] is None:
            return
        self._start(state["episode_seed"])
        try:
            ended = any(self.step(action).episode for action in state["actions"].tolist())
        except Exception as error:  # In another episode, the same actions may be illegal.
            raise NotRestoredError from error
        if ended or self._checksum != state["checksum"]:
            raise NotRestoredError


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


def _time_limit(env: gymnasium.Env[Any, Any]) -> int:
    """Gymnasium's, or the attribute in which garage's tasks give theirs."""
    limits = env.spec and env.spec.max_episode_steps, vars(env.unwrapped).get("max_episode_length")
    return math.ceil(
        min((x for x in limits if isinstance(x, int | float) and x < math.inf), default=0)
    )


def _make(env_id: str, kwargs: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    if kwargs.get("render_mode") == "rgb_array":  # Else pygame looks for a screen, noisily.
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    module, colon, name = env_id.rpartition(":")
    if colon:
        import_named(module, f"--env={env_id!r}")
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
