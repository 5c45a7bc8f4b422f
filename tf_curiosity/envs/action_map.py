"""Between the actions that a policy gives and those that its task takes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

from tf_curiosity.envs.spaces import HUGE_BOUND

_NO_BOUND = 1e9  # Tasks write a type's largest value, or some huge number, for "none".

# Which of a Box's bounded elements are scaled, by the centre and radius of their bounds.
_SCALED: dict[str, Callable[[np.ndarray, np.ndarray], Any]] = {
    "all": lambda centre, radius: True,
    # A standard normal would hardly explore these, or hardly ever fall within them.
    "far": lambda centre, radius: (radius > 10) | (radius < 0.05) | (abs(centre) > radius + 1e-6),
    # RND's and curiosity's head scales the others itself.
    "huge": lambda centre, radius: abs(centre) + radius >= HUGE_BOUND,
}


class ActionMap:
    """A policy gives a vector, or choices from 0, in `space`. The task gets `factor` times that
    plus `shift`, in its own shape.

    Each element of a Box is mapped on its own. One that is `scaled` spans its bounds as the
    policy's action goes from -`reach` to `reach`. One with a single bound is moved so that this
    range lies within it. With "none", a Box is only flattened.
    """

    def __init__(self, task_space: Any, scaled: str = "none", reach: float = 1.0) -> None:
        self.task_space = task_space
        self.factor: Any = 1
        self.shift: Any = 0
        if isinstance(task_space, Discrete):
            self.space: Any = Discrete(task_space.n, dtype=task_space.dtype)
            self.shift = int(task_space.start)
        elif isinstance(task_space, MultiDiscrete):
            self.space = MultiDiscrete(task_space.nvec.ravel(), task_space.dtype)
            self.shift = task_space.start.ravel().astype(np.int32)
        elif isinstance(task_space, MultiBinary):
            self.space = MultiBinary(math.prod(task_space.shape))
        else:
            low, high = task_space.low.ravel(), task_space.high.ravel()
            self.space = Box(low, high, dtype=task_space.dtype)
            if scaled != "none":
                self._fit_bounds(_SCALED[scaled], reach)
        self._list_factor = self.factor * np.int64(1)  # with 64 bits, as a list's numbers
        self._shifts = bool(np.any(self.shift))
        moves = self._shifts or np.any(self.factor != 1)
        self._keeps_shape = self.space.shape == task_space.shape
        self.is_identity = self._keeps_shape and not moves

    def to_task(self, actions: Any) -> Any:
        """One action or a batch, not yet clipped."""
        # By each of these tests, a small task's step is over sooner. Mixing types is slow.
        mapped = np.multiply(self._list_factor if type(actions) is list else self.factor, actions)
        if self._shifts:
            mapped = mapped + self.shift
        if self._keeps_shape:
            return mapped
        leading = mapped.shape[: mapped.ndim - len(self.space.shape)]
        return mapped.reshape(leading + self.task_space.shape)

    def to_policy(self, actions: np.ndarray) -> np.ndarray:
        """The inverse, for a batch."""
        shifted = actions.reshape(-1, *self.space.shape) - self.shift
        return (shifted / self.factor).astype(actions.dtype)

    def _fit_bounds(self, is_scaled: Callable[..., Any], reach: float) -> None:
        low, high = self.space.low.astype(float), self.space.high.astype(float)
        low[low <= -_NO_BOUND], high[high >= _NO_BOUND] = -np.inf, np.inf
        bounded = np.isfinite(high - low)
        first, last = np.where(bounded, low, 0), np.where(bounded, high, 0)
        centre, radius = (first + last) / 2, (last - first) / 2
        scaled = bounded & is_scaled(centre, radius)
        # An element with equal bounds keeps a factor of 1, so that the map has an inverse.
        factor = np.where(scaled & (radius > 0), radius / reach, 1)
        inside = np.clip(0, low + reach, high - reach)
        shift = np.where(scaled, centre, np.where(bounded, 0, inside))
        self.factor, self.shift = factor.astype(np.float32), shift.astype(np.float32)
        low, high = np.where(scaled, -reach, low - shift), np.where(scaled, reach, high - shift)
        dtype = self.space.dtype
        self.space = Box(low.astype(dtype), high.astype(dtype), dtype=dtype)
