"""The original's log columns about episodes and time."""

import math
from collections.abc import Iterable

import psutil

from tf_curiosity.runs.tables import Row, format_rooms
from tf_curiosity.state import Checkpointed
from tf_curiosity.training.collector import Collected
from tf_curiosity.training.on_policy import Seconds
from tf_curiosity.training.tally import EpisodeTally, mean_of


class RndColumns(Checkpointed):
    checkpointed: tuple[str, ...] = "_tally", "_seconds"

    def __init__(self, num_envs: int, nsteps: int, always_zero: Iterable[str] = ()) -> None:
        self._zeros = dict.fromkeys(["reset_counter", *always_zero], 0)
        # The original counts an episode only once its policy has acted in the next one.
        self._tally = EpisodeTally(num_envs * nsteps, delay=2 * num_envs)
        self._seconds = 0.0

    def row(self, scalars: Row, collected: Collected, seconds: Seconds) -> Row:
        tally = self._tally
        tally.add_iteration(collected.episodes)
        self._seconds += seconds.total
        return {
            **self._zeros,
            **scalars,
            "eprew": mean_of(lambda e: e.total_reward, tally.recent) if tally.recent else math.nan,
            "eplen": mean_of(lambda e: e.length, tally.recent),
            "eprooms": mean_of(lambda e: len(e.rooms), tally.recent),
            "rewtotal": tally.total_reward if tally.recent else None,
            "epcount": tally.episodes,
            "tcount": tally.steps,
            "best_ret": tally.best_return,
            "rooms": format_rooms(tally.rooms),
            "n_rooms": len(tally.rooms),
            "n_updates": tally.iterations,
            "mem_available": psutil.virtual_memory().available,
            "tps": tally.steps_per_iteration / seconds.total,
            "time_elapsed": self._seconds,
            "wait_step": seconds.total,
            "wait_update": seconds.update,
            "wait_policy_inference": seconds.policy,
        }
