"""garage's smallest task."""

import math
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

_REACH = 0.1  # along each axis, in one step


class PointEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """A point moves from the origin towards a goal. It sees its place and the distance left."""

    def __init__(
        self,
        goal: Sequence[float] = (1.0, 1.0),
        arena_size: float = 5.0,
        done_bonus: float = 0.0,
        never_done: bool = False,
        max_episode_length: float = math.inf,
    ) -> None:
        self._goal = np.array(goal, np.float32).reshape(2)
        self._arena_size, self._done_bonus, self._never_done = arena_size, done_bonus, never_done
        self.max_episode_length = max_episode_length
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (3,), np.float32)
        self.action_space = gymnasium.spaces.Box(-_REACH, _REACH, (2,), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._point, self._length = np.zeros(2, np.float32), 0
        return self._observe(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        moved = self._point + np.clip(action, -_REACH, _REACH)
        self._point = np.clip(moved, -self._arena_size, self._arena_size)
        self._length += 1
        observation = self._observe()
        distance = float(observation[2])
        success = distance < _REACH * math.sqrt(2)
        reward = self._done_bonus * success - distance
        terminated = success and not self._never_done
        truncated = self._length >= self.max_episode_length
        return observation, reward, terminated, truncated, {"success": success}

    def _observe(self) -> np.ndarray:
        return np.array([*self._point, np.linalg.norm(self._point - self._goal)], np.float32)
