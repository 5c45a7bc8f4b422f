"""A run folder as users hold it."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path, PosixPath
from typing import Any, Self

import numpy as np

from tf_curiosity.runs.folder import RunFolder


class Run(PosixPath):
    """The path of a run folder, which also reads its logs: `pandas.DataFrame(run.progress())`."""

    objects: Mapping[str, Any] = {}  # the script's own that trained it, by their names in its flags

    @classmethod
    def of(cls, path: Path, objects: Mapping[str, Any]) -> Self:
        run = cls(path)
        run.objects = objects
        return run

    def progress(self) -> dict[str, np.ndarray]:
        """The columns of progress.csv, as far as it is written. An empty cell is nan."""
        return self._columns("progress.csv")

    def episodes(self) -> dict[str, np.ndarray]:
        """The columns of episodes.csv: `step`, `return`, `length` and `rooms`."""
        return self._columns("episodes.csv")

    def _columns(self, name: str) -> dict[str, np.ndarray]:
        RunFolder(self).algorithm()  # Refuses any other folder.
        text = (self / name).read_text("utf-8-sig") if (self / name).exists() else ""
        reader = csv.DictReader(io.StringIO(text.rpartition("\n")[0]))
        rows = list(reader)
        return {key: _array([row[key] for row in rows]) for key in reader.fieldnames or ()}


def _array(cells: list[str]) -> np.ndarray:
    if all(cell and cell.isdecimal() and len(cell) < 19 for cell in cells):
        return np.array(cells, int)
    try:
        return np.array([cell or "nan" for cell in cells], float)
    except ValueError:  # Lists, such as those of rooms
        return np.array(cells)
