"""CSV logs that can be cut back to a checkpoint's step."""

import csv
import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from tf_curiosity.errors import UserError
from tf_curiosity.runs.files import write_text

Row = Mapping[str, float | str | None]  # None is an empty cell.


def format_rooms(rooms: Iterable[int]) -> str:
    return "[" + ";".join(map(str, sorted(rooms))) + "]"


def read_until(path: Path, step_column: str, last_step: int) -> list[list[str]]:
    """The header, if the file has one, and the whole rows up to `last_step`."""
    try:
        text = path.read_text("utf-8-sig") if path.exists() else ""
        rows = [row for row in csv.reader(io.StringIO(text)) if any(row)]
        if not rows:
            return []
        header, *body = rows
        header = [name.strip() for name in header]
        if len(header) == 1:
            raise ValueError("its first line is no header with commas between the columns")
        if header[0].lower() != step_column:
            raise ValueError(f"its first column is not {step_column}")
        # A crash can cut the last row short, or pad it with zero bytes.
        if body and len(body[-1]) < len(header) and not text.endswith("\n"):
            body.pop()
        return [header, *(row for row in body if float(row[0]) <= last_step)]
    except (ValueError, csv.Error) as error:
        raise UserError(
            f"{path} is no longer as training wrote it ({error}); restore it, or move it away "
            "and the run will start a new one."
        ) from error


class Table:
    """Starts with `rows`, header first. A column that it lacks is added when a row brings it."""

    def __init__(self, path: Path, rows: list[list[str]]) -> None:
        self._path = path
        self._columns = rows[0] if rows else []
        write_text(path, _as_csv(rows))

    def write(self, row: Row) -> None:
        # A spreadsheet may have changed the header's letter case.
        cells = {column.lower(): value for column, value in row.items()}
        present = {column.lower() for column in self._columns}
        if added := [column for column in row if column.lower() not in present]:
            self._columns = self._columns + added
            with self._path.open(encoding="utf-8", newline="") as file:
                earlier = [old + [""] * len(added) for old in csv.reader(file)][1:]
            write_text(self._path, _as_csv([self._columns, *earlier]))
        with self._path.open("a", encoding="utf-8") as file:
            file.write(_as_csv([[cells.get(column.lower()) for column in self._columns]]))

    def sync(self) -> None:
        with self._path.open("ab") as file:
            os.fsync(file.fileno())


def _as_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
