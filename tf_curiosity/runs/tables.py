"""CSV logs that can be cut back to a checkpoint's step."""

import csv
import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from tf_curiosity.errors import UserError
from tf_curiosity.runs.files import write_text
from tf_curiosity.runs.progress import warn
from tf_curiosity.state import State

Row = Mapping[str, float | str | None]  # None is an empty cell.

EMPTY: State = {"rows": 0, "step": 0, "last": None}  # the `mark` of a table without rows


def format_rooms(rooms: Iterable[int]) -> str:
    return "[" + ";".join(map(str, sorted(rooms))) + "]"


class Contents(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    unfinished: list[str]  # A last row without its line end may have been cut in any cell.


def read_until(path: Path, step_column: str, last_step: int) -> Contents:
    try:
        text = path.read_text("utf-8-sig") if path.exists() else ""
        whole, _, rest = text.rpartition("\n")
        if not (rows := [row for row in csv.reader(io.StringIO(whole)) if any(row)]):
            return Contents([], [], [])
        header = [name.strip() for name in rows.pop(0)]
        if len(header) == 1:
            raise ValueError("its first line is no header with commas between the columns")
        if header[0].lower() != step_column:
            raise ValueError(f"its first column is not {step_column}")
        kept = [row for row in rows if float(row[0]) <= last_step]
        unfinished = next(csv.reader([rest]), []) if len(kept) == len(rows) else []
        return Contents(header, kept, unfinished)
    except (ValueError, csv.Error) as error:
        raise UserError(
            f"{path} is no longer as training wrote it ({error}); restore it, or move it away "
            "and the run will start a new one."
        ) from error


class Table:
    """Its first column holds steps. A column that it lacks is added when a row brings it."""

    def __init__(self, path: Path, found: Contents, mark: State) -> None:
        """Goes on from what was `found`, and says what that lacks of a checkpoint's `mark`."""
        self._path, self._columns = path, found.header
        step = int(float(found.rows[-1][0])) if found.rows else 0
        self.mark: State = {"rows": len(found.rows), "step": step, "last": None}
        write_text(path, _as_csv([found.header, *found.rows] if found.header else []))
        missing = mark["rows"] - len(found.rows)
        if missing == 1 and found.unfinished and mark["last"]:
            if self.write(mark["last"]) != found.unfinished:
                warn(f"{path} ended in the middle of a row, which the checkpoint has restored.")
        elif missing > 0 or step < mark["step"] or self._may_have_counted(found, mark):
            rows = f"{missing:,} of its {mark['rows']:,} rows" if mark["last"] else "rows"
            warn(f"{path} has lost {rows}; the last whole one is of step {step:,}.")
        else:
            self.mark["last"] = mark["last"]

    @staticmethod
    def _may_have_counted(found: Contents, mark: State) -> bool:
        """Without a last row, a mark's count may be too low to tell."""
        return bool(found.unfinished and mark["rows"] and not mark["last"])

    def write(self, row: Row) -> list[str]:
        """Gives the cells as they were written."""
        cells = {name: "" if value is None else str(value) for name, value in row.items()}
        # A spreadsheet may have changed the header's letter case.
        recased = {column.lower(): column for column in self._columns if column not in cells}
        placed = {k if k in self._columns else recased.pop(k.lower(), k): cells[k] for k in cells}
        if added := [column for column in placed if column not in self._columns]:
            self._columns = self._columns + added
            with self._path.open(encoding="utf-8", newline="") as file:
                earlier = [old + [""] * len(added) for old in csv.reader(file)][1:]
            write_text(self._path, _as_csv([self._columns, *earlier]))
        line = [placed.get(column, "") for column in self._columns]
        with self._path.open("a", encoding="utf-8") as file:
            file.write(_as_csv([line]))
        self.mark = {"rows": self.mark["rows"] + 1, "step": int(line[0]), "last": cells}
        return line

    def sync(self) -> None:
        with self._path.open("ab") as file:
            os.fsync(file.fileno())


def _as_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
