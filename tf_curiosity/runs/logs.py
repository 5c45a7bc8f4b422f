"""A run's logs, continued from a checkpoint with no row lost or doubled."""

from tf_curiosity.runs.events import Events
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.tables import EMPTY, Row, Table
from tf_curiosity.state import State

_EPISODE_COLUMNS = ["step", "return", "length", "rooms"]

NO_MARKS: State = {"progress": EMPTY, "episodes": EMPTY}


class Logs:
    def __init__(self, run: RunFolder, last_step: int, marks: State) -> None:
        """Drop whatever was logged after `last_step`: the run is about to repeat it.

        `marks` are those that the logs had at that step.
        """
        self._progress, self._episodes = open_tables(run, last_step, marks)
        self._events = Events(run.path, last_step)

    def marks(self) -> State:
        """For a checkpoint, by which `resume` tells whether the logs are whole."""
        return {"progress": self._progress.mark, "episodes": self._episodes.mark}

    def write_episode(self, step: int, total_reward: float, length: int, rooms: str) -> None:
        cells = step, total_reward, length, rooms
        self._episodes.write(dict(zip(_EPISODE_COLUMNS, cells, strict=True)))

    def write_iteration(self, step: int, row: Row) -> None:
        self._progress.write({"env_steps": step, **row})
        self._events.write(step, row)

    def sync(self) -> None:
        self._progress.sync()
        self._episodes.sync()


def open_tables(run: RunFolder, last_step: int, marks: State) -> tuple[Table, Table]:
    """Those of progress and of episodes. This mends what it can, and says what is lost."""
    progress, episodes = run.read_logs(last_step)
    episodes = episodes._replace(header=episodes.header or _EPISODE_COLUMNS)
    return (
        Table(run.progress, progress, marks["progress"]),
        Table(run.episodes, episodes, marks["episodes"]),
    )
