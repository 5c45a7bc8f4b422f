"""A run's logs, continued from a checkpoint with no row lost or doubled."""

from tf_curiosity.runs.events import Events
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.progress import warn
from tf_curiosity.runs.tables import Row, Table

_EPISODE_COLUMNS = ["step", "return", "length", "rooms"]


class Logs:
    def __init__(self, run: RunFolder, last_step: int, logged_step: int) -> None:
        """Drop whatever was logged after `last_step`: the run is about to repeat it.

        `logged_step` is that of the last row that should remain.
        """
        progress, episodes = run.read_logs(last_step)
        found = float(progress[-1][0]) if len(progress) > 1 else 0
        if found < logged_step:
            warn(
                f"{run.progress} has lost its rows from after step {found:,.0f} to {logged_step:,}."
            )
        self._progress = Table(run.progress, progress)
        self._episodes = Table(run.episodes, episodes or [_EPISODE_COLUMNS])
        self._events = Events(run.path, last_step)

    def write_episode(self, step: int, total_reward: float, length: int, rooms: str) -> None:
        cells = step, total_reward, length, rooms
        self._episodes.write(dict(zip(_EPISODE_COLUMNS, cells, strict=True)))

    def write_iteration(self, step: int, row: Row) -> None:
        self._progress.write({"env_steps": step, **row})
        self._events.write(step, row)

    def sync(self) -> None:
        self._progress.sync()
        self._episodes.sync()
