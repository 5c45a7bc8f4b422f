"""ppo2's log columns."""

import math

import numpy as np

from tf_curiosity.runs.tables import Row
from tf_curiosity.state import Checkpointed
from tf_curiosity.training.collector import Collected, Collector
from tf_curiosity.training.on_policy import Seconds
from tf_curiosity.training.tally import EpisodeTally, mean_of


class Ppo2Columns(Checkpointed):
    checkpointed = "_tally", "_seconds"

    def __init__(self, num_env: int, nsteps: int, log_interval: int) -> None:
        self._nsteps, self._log_interval = nsteps, log_interval
        self._tally, self._seconds = EpisodeTally(num_env * nsteps, delay=0), 0.0

    def row(self, scalars: Row, collected: Collected, seconds: Seconds) -> Row | None:
        tally = self._tally
        tally.add_iteration(collected.episodes)
        self._seconds += seconds.total
        if tally.iterations > 1 and tally.iterations % self._log_interval:
            return None
        return {
            **scalars,
            **_means(tally),
            "fps": int(tally.steps_per_iteration / seconds.total),
            "misc/nupdates": tally.iterations,
            "misc/serial_timesteps": tally.iterations * self._nsteps,
            "misc/total_timesteps": tally.iterations * tally.steps_per_iteration,
            "misc/time_elapsed": self._seconds,
        }


class WithEvaluation(Checkpointed):
    """Plays a rollout in further environments at each update, and only logs its episodes."""

    checkpointed = "_rng", "_columns", "_collector", "_tally"

    def __init__(
        self, columns: Ppo2Columns, collector: Collector, rng: np.random.Generator
    ) -> None:
        self._columns, self._collector, self._rng = columns, collector, rng
        self._tally = EpisodeTally(collector.envs.num_envs * collector.nsteps, delay=0)
        collector.start_episodes()

    def row(self, scalars: Row, collected: Collected, seconds: Seconds) -> Row | None:
        self._tally.add_iteration(self._collector.collect(self._rng).episodes)
        evaluated = {f"eval_{name}": value for name, value in _means(self._tally).items()}
        return self._columns.row({**scalars, **evaluated}, collected, seconds)


def _means(tally: EpisodeTally) -> Row:
    if not tally.recent:
        return {"eprewmean": math.nan, "eplenmean": math.nan}
    return {
        "eprewmean": mean_of(lambda episode: episode.total_reward, tally.recent),
        "eplenmean": mean_of(lambda episode: episode.length, tally.recent),
    }
