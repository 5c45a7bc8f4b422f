"""What training needs of one environment."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from tf_curiosity.envs.action_map import ActionMap
from tf_curiosity.envs.observation_map import ObservationMap
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.state import Stateful


class Episode(NamedTuple):
    total_reward: float  # unclipped and unscaled
    length: int  # agent steps
    rooms: list[int]
    positions: int = 0  # distinct places of the player, where a pipeline counts them


class Step(NamedTuple):
    observation: np.ndarray
    reward: float
    episode: Episode | None  # the episode that this step ended
    terminal: bool = False  # ended by the task and by no time limit, where a pipeline tells
    success: bool | None = None  # where the task reports it
    position: tuple[int, ...] = ()  # of the player after the step, where a pipeline reads it
    truncated: bool = False  # by a time limit that leaves the episode going on
    state_keys: tuple[int, ...] = ()  # before and after the step, where the task names its states

    @property
    def done(self) -> bool:
        """Whether a reset must follow. A lost life may be terminal while its episode goes on."""
        return self.terminal or self.truncated or self.episode is not None


class NotRestoredError(Exception):
    """From `set_state`: the saved episode cannot go on, but a new one can start."""

    def __str__(self) -> str:
        return (
            "the environments cannot be restored, as a seed and actions do not repeat their "
            "episodes; new episodes start, so the run will differ from an unbroken one."
        )


class Environment(Spaces, Stateful, Protocol):
    steps_per_second: float  # in real time, for videos
    action_map: ActionMap  # from a policy's actions to the task's
    observation_map: ObservationMap | None  # if its exports take the task's entries by name
    time_limit: int  # the task's own, in steps, or 0
    carries_state: bool  # from one episode to the next, by its own account

    @property
    def task_observation(self) -> Any:
        """With an `observation_map`, the latest observation before it."""

    def reset(self) -> np.ndarray: ...

    def step(self, action: Any) -> Step: ...

    def render(self) -> np.ndarray:
        """An RGB picture of the latest step."""

    def close(self) -> None: ...


def as_exported(env: Environment, observation: np.ndarray) -> Any:
    """Its latest observation, in the form that its agent's export takes."""
    return env.task_observation if env.observation_map else observation
