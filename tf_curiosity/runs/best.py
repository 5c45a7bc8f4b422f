"""The weights that have scored highest in a run's own evaluations."""

import math
from pathlib import Path

from tf_curiosity.runs.archives import DamagedArchiveError, Upgrade, read_state, write_state
from tf_curiosity.runs.progress import warn
from tf_curiosity.state import State


class Best:
    """The file has its own score, so a run that goes back to a checkpoint keeps a later best."""

    def __init__(self, path: Path, upgrade: Upgrade) -> None:
        self.path, self._upgrade = path, upgrade
        self._score: float | None = None

    def load(self) -> State:
        state = read_state(self.path, self._upgrade)
        if not {"env_steps", "settings", "weights", "eval_return"} <= state.keys():
            raise DamagedArchiveError(f"{self.path} is not what a run saves as its best")
        return state

    def is_matched_by(self, score: float) -> bool:
        """Of equal scores the later counts, as it has had more training."""
        if self._score is None:
            try:
                self._score = self.load()["eval_return"] if self.path.exists() else -math.inf
            except DamagedArchiveError as error:
                warn(f"{error}; the best weights are now those from here on.")
                self._score = -math.inf
        return score >= self._score

    def save(self, snapshot: State, score: float) -> None:
        write_state(self.path, snapshot | {"eval_return": score})
        self._score = score
