"""The spaces of observations and actions that can be served."""

from typing import Any, Protocol

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

from tf_curiosity.errors import UserError

_MAX_CHOICES = 65_536  # Each becomes an input or an output of the networks.
_NO_BOUND = 1e6  # Tasks write float32's largest value for "none".


class Spaces(Protocol):
    observation_space: Any  # Box or Discrete
    action_space: Any  # the same, or where an algorithm takes them MultiDiscrete or MultiBinary


def check_spaces(observations: Any, actions: Any, owner: str, multi_actions: bool = False) -> None:
    discrete = isinstance(observations, Discrete) and observations.n <= _MAX_CHOICES
    if not discrete and not (isinstance(observations, Box) and observations.low.size):
        raise UserError(
            f"{owner} has observations in {_name(observations)}; wrap it to give a Box or a "
            f"Discrete of up to {_MAX_CHOICES:,}, as gymnasium.wrappers.FlattenObservation does."
        )
    discrete = isinstance(actions, Discrete) and actions.start == 0 and actions.n <= _MAX_CHOICES
    continuous = isinstance(actions, Box) and len(actions.shape) == 1 and actions.dtype.kind == "f"
    if not discrete and not continuous and not (multi_actions and _is_multi(actions)):
        raise UserError(
            f"{owner} has actions in {_name(actions)}; wrap it to take a vector Box of floats, or "
            f"a Discrete from 0 of up to {_MAX_CHOICES:,}."
        )


def _is_multi(space: Any) -> bool:
    if isinstance(space, MultiDiscrete):
        return space.nvec.ndim == 1 and not space.start.any() and space.nvec.sum() <= _MAX_CHOICES
    return isinstance(space, MultiBinary) and len(space.shape) == 1


def summarise(spaces: Spaces) -> dict[str, str]:
    """What must be equal in two environments for one agent to play both."""
    return {
        "observations": _name(spaces.observation_space),
        "actions": _name(spaces.action_space),
    }


def conform(values: Any, space: Any, dtype: Any = None) -> np.ndarray:
    """Any number of a space's values in its dtype, or a ValueError if that would change them."""
    given, dtype = np.asarray(values), dtype or space.dtype
    if given.dtype == dtype:  # Nothing can overflow, and a small task's step is over sooner.
        converted = given.copy()
    else:
        with np.errstate(invalid="ignore", over="ignore"):
            converted = given.astype(dtype)
    kept = np.isfinite(converted) if converted.dtype.kind == "f" else converted == given
    if np.count_nonzero(kept) < kept.size:  # `all` takes several times as long.
        # Such as pixels scaled to [0, 1], which would all become 0.
        raise ValueError(f"a value is no finite {converted.dtype}")
    if isinstance(space, Discrete) and not ((given - space.start) // space.n == 0).all():
        raise ValueError(f"a value lies outside {_name(space)}")
    return converted


def is_picture(space: Any) -> bool:
    return (
        len(space.shape) == 3
        or is_stack_of_pictures(space.shape)
        or (len(space.shape) == 2 and space.dtype == np.uint8)
    )


def is_stack_of_pictures(shape: tuple[int, ...]) -> bool:
    """Gymnasium's frame stacks, and tasks made for PyTorch, put the short axis first."""
    if len(shape) == 3:
        return shape[0] <= 4 < shape[2] or shape[0] <= 16 < min(shape[1:])
    return len(shape) == 4 and shape[3] <= 4


def observation_dtype(space: Any) -> np.dtype:
    """That in which a replay keeps observations. Networks have no use for float64."""
    return np.dtype(np.float32) if space.dtype.kind == "f" else space.dtype


def centre_and_radius(space: Box) -> tuple[np.ndarray, np.ndarray]:
    """Of each element's range; 0 and 1 where it has none."""
    bounded = (space.low > -_NO_BOUND) & (space.high < _NO_BOUND) & (space.low < space.high)
    low = np.where(bounded, space.low.astype(np.float64), -1)
    high = np.where(bounded, space.high.astype(np.float64), 1)
    return ((high + low) / 2).astype(np.float32), ((high - low) / 2).astype(np.float32)


def random_actions(space: Any, rng: np.random.Generator, count: int) -> np.ndarray:
    if isinstance(space, Discrete):
        return rng.integers(space.n, size=count)
    if _is_multi(space):
        return rng.integers(getattr(space, "nvec", 2), size=(count, *space.shape))
    centre, radius = centre_and_radius(space)
    return centre + radius * rng.uniform(-1, 1, (count, *space.shape))


def _name(space: Any) -> str:
    if isinstance(space, Box):
        return f"Box({list(space.shape)}, {space.dtype})"
    if isinstance(space, Discrete):
        return f"Discrete({space.n}, start={space.start})".replace(", start=0", "")
    if _is_multi(space):
        return str(space)
    return f"a {type(space).__name__} space"
