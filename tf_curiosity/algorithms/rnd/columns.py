"""The original's log columns about episodes and time."""

import dataclasses
import math
import statistics

import psutil

from tf_curiosity.envs.environment import Episode
from tf_curiosity.runs.tables import Row, format_rooms
from tf_curiosity.state import State
from tf_curiosity.training.on_policy import Seconds

_RECENT_EPISODES = 100
# The original counts an episode only once its policy has acted in the next one, after the update.
_STEPS_OF_DELAY = 2


@dataclasses.dataclass
class _Tally:
    updates: int = 0
    seconds: float = 0.0
    episodes: int = 0
    steps: int = 0
    total_reward: float = 0.0
    best_return: float = -math.inf
    rooms: list[int] = dataclasses.field(default_factory=list)
    recent: list[Episode] = dataclasses.field(default_factory=list)
    waiting: list[tuple[int, Episode]] = dataclasses.field(default_factory=list)

    def add(self, episode: Episode) -> None:
        self.episodes += 1
        self.steps += episode.length
        self.total_reward += episode.total_reward
        self.best_return = max(self.best_return, episode.total_reward)
        self.rooms = sorted({*self.rooms, *episode.rooms})
        self.recent = [*self.recent, episode][-_RECENT_EPISODES:]


class RndColumns:
    def __init__(self, num_envs: int, nsteps: int) -> None:
        self._num_envs, self._nsteps = num_envs, nsteps
        self._tally = _Tally()

    def row(self, episodes: list[tuple[int, Episode]], seconds: Seconds) -> Row:
        tally = self._tally
        tally.updates += 1
        tally.seconds += seconds.total
        tally.waiting += episodes
        counted_until = (tally.updates * self._nsteps - _STEPS_OF_DELAY) * self._num_envs
        while tally.waiting and tally.waiting[0][0] <= counted_until:
            tally.add(tally.waiting.pop(0)[1])

        recent = tally.recent
        return {
            "eprew": statistics.fmean(e.total_reward for e in recent) if recent else math.nan,
            "eplen": statistics.fmean(e.length for e in recent) if recent else None,
            "eprooms": statistics.fmean(len(e.rooms) for e in recent) if recent else None,
            "rewtotal": tally.total_reward if recent else None,
            "epcount": tally.episodes,
            "tcount": tally.steps,
            "best_ret": tally.best_return,
            "rooms": format_rooms(tally.rooms),
            "n_rooms": len(tally.rooms),
            "n_updates": tally.updates,
            "reset_counter": 0,
            "mem_available": psutil.virtual_memory().available,
            "tps": self._num_envs * self._nsteps / seconds.total,
            "time_elapsed": tally.seconds,
            "wait_step": seconds.total,
            "wait_update": seconds.update,
            "wait_policy_inference": seconds.policy,
        }

    def get_state(self) -> State:
        return dataclasses.asdict(self._tally)

    def set_state(self, state: State) -> None:
        self._tally = _Tally(**state)
        self._tally.recent = [Episode(*episode) for episode in state["recent"]]
        self._tally.waiting = [(step, Episode(*episode)) for step, episode in state["waiting"]]
