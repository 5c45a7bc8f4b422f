"""The spaces of observations and actions that can be served."""

import math
from typing import Any, Protocol

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

from tf_curiosity.errors import UserError

MAX_CHOICES = 65_536  # Each becomes an input or an output of the networks.
_LARGEST_CODE = 32
HUGE_BOUND = 1e6  # From here on, a bound is taken to tell nothing of the values' scale.
LARGEST = np.float32(1e18)  # of a reward or an observation; a loss squares it, in float32
_SAFE_NORM = float(LARGEST) / 2


class FrameStack(Box):
    """Pictures whose channels are frames, newest last. Within an episode they move on by one."""


class Spaces(Protocol):
    observation_space: Any  # Box or Discrete
    action_space: Any  # the same, or where an algorithm takes them MultiDiscrete or MultiBinary


def check_actions(actions: Any, owner: str, multi_actions: bool = False) -> None:
    discrete = isinstance(actions, Discrete) and actions.n <= MAX_CHOICES
    continuous = isinstance(actions, Box) and actions.dtype.kind == "f"
    if (
        not discrete
        and not (continuous and actions.low.size)
        and not (multi_actions and _is_multi(actions))
    ):
        raise UserError(
            f"{owner} has actions in {brief(actions)}; wrap it to take a Box of one or more "
            f"floats, or a Discrete of up to {MAX_CHOICES:,}."
        )


def check_network_spaces(
    observations: Any, actions: Any, owner: str, multi_actions: bool = False
) -> None:
    """For a model that a user calls on a task's own values, with no map between them."""
    discrete = isinstance(observations, Discrete) and observations.n <= MAX_CHOICES
    if not discrete and not (isinstance(observations, Box) and observations.low.size):
        raise UserError(
            f"{owner} has observations in {brief(observations)}; give one of its entries, or wrap "
            f"it to give a Discrete of up to {MAX_CHOICES:,} or a Box of one or more numbers, as "
            "gymnasium.wrappers.FlattenObservation does."
        )
    check_actions(actions, owner, multi_actions)
    if np.any(getattr(actions, "start", 0)) or (
        not isinstance(actions, Discrete) and len(actions.shape) != 1
    ):
        raise UserError(
            f"{owner} has actions in {brief(actions)}; wrap it to take vectors, or choices from 0."
        )


def _is_multi(space: Any) -> bool:
    if isinstance(space, MultiDiscrete):
        return 0 < space.nvec.sum() <= MAX_CHOICES
    return isinstance(space, MultiBinary) and 0 < math.prod(space.shape) <= MAX_CHOICES


def summarise(spaces: Spaces) -> dict[str, str]:
    """What must be equal in two environments for one agent to play both."""
    return {
        "observations": brief(spaces.observation_space),
        "actions": brief(spaces.action_space),
    }


def conform(values: Any, space: Any, dtype: Any = None) -> np.ndarray:
    """Any number of a space's values in its dtype, or a ValueError if that would change them."""
    given, dtype = np.asarray(values), dtype or space.dtype
    if given.dtype == dtype:  # Nothing can overflow, and a small task's step is over sooner.
        converted = given.copy()
    else:
        with np.errstate(invalid="ignore", over="ignore"):
            converted = given.astype(dtype)
    floating = converted.dtype.kind == "f"
    if floating:  # The norm is one call, not three. For a few numbers, Python's is quicker.
        few = converted.ndim == 1 and converted.size <= 16
        norm = math.hypot(*converted.tolist()) if few else math.sqrt(np.vdot(converted, converted))
        if norm < _SAFE_NORM:
            return converted
    kept = np.abs(converted) < LARGEST if floating else converted == given
    if np.count_nonzero(kept) < kept.size:  # `all` takes several times as long.
        # Such as pixels scaled to [0, 1], which would all become 0.
        within = f" within ±{LARGEST:.0e}" if floating else ""
        raise ValueError(f"{given[~kept].flat[0]} is no finite {converted.dtype}{within}")
    if not isinstance(space, Box) and not _within_choices(given, space):
        raise ValueError(f"a value lies outside {brief(space)}")
    return converted


def _within_choices(values: np.ndarray, space: Any) -> bool:
    sizes = space.n if isinstance(space, Discrete) else getattr(space, "nvec", 2)
    return bool(((values - getattr(space, "start", 0)) // sizes == 0).all())


def is_picture(space: Any) -> bool:
    return isinstance(space, Box) and (
        len(space.shape) == 3
        or is_stack_of_pictures(space.shape)
        or (len(space.shape) == 2 and space.dtype == np.uint8)
    )


def is_stack_of_pictures(shape: tuple[int, ...]) -> bool:
    """Gymnasium's frame stacks, and tasks made for PyTorch, put the short axis first."""
    if len(shape) == 3:
        return shape[0] <= 4 < shape[2] or shape[0] <= 16 < min(shape[1:])
    return len(shape) == 4 and shape[3] <= 4


def channels_last(picture: np.ndarray) -> np.ndarray:
    """[H, W, C], from any layout that `is_picture` takes."""
    if is_stack_of_pictures(picture.shape):
        picture = np.moveaxis(picture, 0, 2)
    return picture.reshape(*picture.shape[:2], -1)


def holds_codes(space: Any) -> bool:
    """Whether it is a grid, whose few whole values name things and are no brightness."""
    is_whole = is_picture(space) and space.dtype.kind in "iub"
    return bool(is_whole and space.low.min() >= 0 and space.high.max() <= _LARGEST_CODE)


def picture_sides(space: Any) -> tuple[int, int]:
    return space.shape[1:3] if is_stack_of_pictures(space.shape) else space.shape[:2]


def brightest(space: Box) -> float:
    """The largest size that a picture's bounds allow, or 1 if they are none."""
    largest = max(abs(float(space.low.min())), abs(float(space.high.max())))
    return largest if 0 < largest < HUGE_BOUND else 1.0


def flat_size(space: Any) -> int:
    """The width of an observation or action as a network has it, one-hot where it is a choice."""
    if isinstance(space, MultiDiscrete):
        return int(space.nvec.sum())
    return int(space.n) if isinstance(space, Discrete) else math.prod(space.shape)


def observation_dtype(space: Any) -> np.dtype:
    """That in which a replay keeps observations. Networks have no use for float64."""
    return np.dtype(np.float32) if space.dtype.kind == "f" else space.dtype


def centre_and_radius(space: Box) -> tuple[np.ndarray, np.ndarray]:
    """Of each element's range; 0 and 1 where it has none."""
    bounded = (space.low > -HUGE_BOUND) & (space.high < HUGE_BOUND) & (space.low < space.high)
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


def brief(space: Any) -> str:
    """Its kind and size, without its bounds."""
    if isinstance(space, Box):
        return f"Box({list(space.shape)}, {space.dtype})"
    if isinstance(space, Discrete):
        return f"Discrete({space.n}, start={space.start})".replace(", start=0", "")
    if isinstance(space, MultiDiscrete | MultiBinary):
        return " ".join(str(space).split())[:200]
    return f"a {type(space).__name__} space"
