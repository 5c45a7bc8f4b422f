"""What training needs of one environment."""

from typing import NamedTuple, Protocol

import gymnasium
import numpy as np

from tf_curiosity.state import Stateful


class Episode(NamedTuple):
    total_reward: float  # unclipped
    length: int  # agent steps
    rooms: list[int]


class Step(NamedTuple):
    observation: np.ndarray
    reward: float
    episode: Episode | None  # the episode that this step ended


class Spaces(Protocol):
    observation_space: gymnasium.spaces.Box
    action_space: gymnasium.spaces.Discrete


class Environment(Spaces, Stateful, Protocol):
    steps_per_second: float  # in real time, for videos

    def reset(self) -> np.ndarray: ...

    def step(self, action: int) -> Step: ...

    def render(self) -> np.ndarray:
        """An RGB picture of the latest step."""
