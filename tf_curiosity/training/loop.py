"""What the driver needs of a training loop."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from tf_curiosity.envs.environment import Episode
from tf_curiosity.runs.tables import Row
from tf_curiosity.state import Stateful


class Iteration(NamedTuple):
    steps: int
    row: Row | None  # the algorithm's own log columns, if this iteration logs
    episodes: list[tuple[int, Episode]]  # each with the count of agent steps at its end


class Loop(Stateful, Protocol):
    """Its state and the agent's weights are together all that a run needs to go on."""

    steps_per_iteration: int  # the least
    rest_of_iteration: str  # what an iteration holds beside those, in words
    warm_up_steps: int

    def warm_up(self) -> Iterator[int]:
        """Do what comes before the first iteration, often yielding the steps taken so far."""

    def iterate(self) -> Iteration: ...
