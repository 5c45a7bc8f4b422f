"""A run's logs, continued from a checkpoint with no row lost or doubled."""

from tf_curiosity.runs.events import Events
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.tables import Row, Table, read_until

_EPISODE_COLUMNS = ["step", "return", "length", "rooms"]


def check_logs(run: RunFolder) -> None:
    """Refuse logs that another program has saved in a form that cannot be continued."""
    _read(run, last_step=0)


def _read(run: RunFolder, last_step: int) -> tuple[list[list[str]], list[list[str]]]:
    progress = read_until(run.progress, "env_steps", last_step)
    return progress, read_until(run.episodes, "step", last_step)


class Logs:
    def __init__(self, run: RunFolder, last_step: int) -> None:
        """Drop whatever was logged after `last_step`: the run is about to repeat it."""
        progress, episodes = _read(run, last_step)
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
