"""Counting episodes for an original's log columns."""

import dataclasses
import math
import statistics
from collections.abc import Callable

from tf_curiosity.envs.environment import Episode
from tf_curiosity.process.ranks import ranks
from tf_curiosity.state import State

_RECENT_EPISODES = 100


@dataclasses.dataclass
class EpisodeTally:
    """Totals over a run. The originals notice an episode's end `delay` agent steps late."""

    steps_per_iteration: int
    delay: int
    iterations: int = 0
    episodes: int = 0
    steps: int = 0
    total_reward: float = 0.0
    best_return: float = -math.inf
    rooms: list[int] = dataclasses.field(default_factory=list)
    recent: list[Episode] = dataclasses.field(default_factory=list)
    latest: list[Episode] = dataclasses.field(default_factory=list)  # of the last update with any
    waiting: list[tuple[int, Episode]] = dataclasses.field(default_factory=list)

    def add_iteration(self, episodes: list[tuple[int, Episode]]) -> list[Episode]:
        """Take this rank's episodes of an iteration, and return those of all that it counts."""
        self.iterations += 1
        until = self.iterations * self.steps_per_iteration - self.delay
        ended = self.waiting + of_all_ranks(episodes)
        counted = [episode for step, episode in ended if step <= until]
        self.waiting = ended[len(counted) :]
        for episode in counted:
            self.episodes += 1
            self.steps += episode.length
            self.total_reward += episode.total_reward
            self.best_return = max(self.best_return, episode.total_reward)
            self.rooms = sorted({*self.rooms, *episode.rooms})
        self.recent = [*self.recent, *counted][-_RECENT_EPISODES:]
        self.latest = counted or self.latest
        return counted

    def get_state(self) -> State:
        return dataclasses.asdict(self)

    def set_state(self, state: State) -> None:
        vars(self).update(state)
        self.recent = [Episode(*episode) for episode in state["recent"]]
        self.latest = [Episode(*episode) for episode in state["latest"]]
        self.waiting = [(step, Episode(*episode)) for step, episode in state["waiting"]]


def of_all_ranks(episodes: list[tuple[int, Episode]]) -> list[tuple[int, Episode]]:
    """In the order of their ends, and then of the ranks. Steps are those of one rank."""
    pooled = [(step, Episode(*each)) for part in ranks().gather(episodes) for step, each in part]
    return sorted(pooled, key=lambda pair: pair[0])


def mean_of(measure: Callable[[Episode], float], episodes: list[Episode]) -> float | None:
    return statistics.fmean(map(measure, episodes)) if episodes else None
