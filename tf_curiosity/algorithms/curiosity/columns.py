"""The original's log columns about episodes and time."""

from tf_curiosity.runs.tables import Row, format_rooms
from tf_curiosity.state import Checkpointed
from tf_curiosity.training.collector import Collected
from tf_curiosity.training.on_policy import Seconds
from tf_curiosity.training.tally import EpisodeTally, mean_of


class CuriosityColumns(Checkpointed):
    checkpointed = "_tally", "_seconds"

    def __init__(self, num_envs: int, nsteps: int, has_rooms: bool) -> None:
        # The original sees the outcome of a rollout's last step only in the next rollout.
        self._tally = EpisodeTally(num_envs * nsteps, delay=num_envs)
        self._has_rooms = has_rooms
        self._seconds = 0.0

    def row(self, scalars: Row, collected: Collected, seconds: Seconds) -> Row:
        tally = self._tally
        counted = tally.add_iteration(collected.episodes)
        self._seconds += seconds.total
        row: dict[str, float | str | None] = {
            **scalars,
            "eprew": mean_of(lambda e: e.total_reward, tally.recent),
            "eplen": mean_of(lambda e: e.length, tally.recent),
            "eprew_recent": mean_of(lambda e: e.total_reward, tally.latest),
            "recent_best_ext_ret": max((e.total_reward for e in counted), default=None),
            "best_ext_ret": tally.best_return if tally.episodes else None,
            "epcount": tally.episodes,
            "tcount": tally.steps,
            "n_updates": tally.iterations,
            "rank": 0,
            "tps": tally.steps_per_iteration / seconds.total,
            "ups": 1 / seconds.total,
            "total_secs": self._seconds,
        }
        if self._has_rooms:
            row["visited_rooms"] = format_rooms({room for e in tally.latest for room in e.rooms})
            row["pos_count"] = mean_of(lambda e: e.positions, tally.latest)
        return row
