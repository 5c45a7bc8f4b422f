"""garage's `normalize`, for several copies of a task at once."""

import dataclasses
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from tf_curiosity.envs.spaces import Spaces, observation_dtype
from tf_curiosity.state import Checkpointed

EPSILON = 1e-8
NORMALIZE_FLAGS = (
    "scale_reward",
    "normalize_obs",
    "normalize_reward",
    "expected_action_scale",
    "obs_alpha",
    "reward_alpha",
)


@dataclasses.dataclass(frozen=True)
class Normalization:
    """By default it changes nothing."""

    expected_action_scale: float | None = None  # Actions within ± this span the task's bounds.
    obs_alpha: float | None = None  # the weight of each observation in its statistics
    reward_alpha: float | None = None  # the same for rewards
    scale_reward: float = 1.0
    pixel_gain: float = 1  # Gives pictures the range that the networks expect. It is not garage's.

    def action_map(self, space: Any) -> tuple[Any, Any]:
        """A factor and a shift that give the task's actions, before they are clipped."""
        if self.expected_action_scale is None or not (
            isinstance(space, Box) and space.is_bounded()
        ):
            return 1, 0
        low, high = space.low.astype(np.float32) / 2, space.high.astype(np.float32) / 2
        return (high - low) / self.expected_action_scale, high + low


class MovingMoments(Checkpointed):
    """Each copy's own exponentially weighted mean and variance."""

    checkpointed = "mean", "var"

    def __init__(self, shape: tuple[int, ...], alpha: float) -> None:
        self.mean, self.var, self._alpha = np.zeros(shape), np.ones(shape), alpha

    def update(self, values: np.ndarray, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        """Gives the new mean and deviation of those copies."""
        keep, alpha = 1 - self._alpha, self._alpha
        self.mean[rows] = mean = keep * self.mean[rows] + alpha * values
        self.var[rows] = var = keep * self.var[rows] + alpha * (values - mean) ** 2
        return mean, np.sqrt(var) + EPSILON


class Normalizer(Checkpointed):
    checkpointed = "_observations", "_rewards"

    def __init__(self, normalization: Normalization, copies: int, spaces: Spaces) -> None:
        self._options = normalization
        self._dtype = observation_dtype(spaces.observation_space)
        self._factor, self._shift = normalization.action_map(spaces.action_space)
        self._moves_actions = bool(np.any(self._factor != 1) or np.any(self._shift))
        shape = (copies, *spaces.observation_space.shape) if normalization.obs_alpha else (copies,)
        self.observation_moments = MovingMoments(shape, normalization.obs_alpha or 0)
        self.reward_moments = MovingMoments((copies,), normalization.reward_alpha or 0)
        self._observations, self._rewards = self.observation_moments, self.reward_moments

    def actions(self, actions: np.ndarray) -> np.ndarray:
        return actions * self._factor + self._shift if self._moves_actions else actions

    def observations(self, raw: np.ndarray, rows: Any = slice(None)) -> np.ndarray:
        if self._options.obs_alpha:
            mean, deviation = self.observation_moments.update(raw, rows)
            raw = (raw - mean) / deviation
        elif self._options.pixel_gain != 1:
            raw = raw * self._options.pixel_gain
        return raw.astype(self._dtype, copy=False)

    def rewards(self, raw: np.ndarray) -> np.ndarray:
        if self._options.reward_alpha:
            raw = raw / self.reward_moments.update(raw, slice(None))[1]
        return raw * self._options.scale_reward

    def reward_factor(self) -> float:
        """What `rewards` multiplies by at present, with the copies' statistics pooled."""
        if not self._options.reward_alpha:
            return self._options.scale_reward
        return self._options.scale_reward / (np.sqrt(self.reward_moments.var.mean()) + EPSILON)
