"""A log as its writer left it, as it is being written, or as a spreadsheet saved it again."""

import csv
import io
import math
import re
import statistics
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tf_curiosity.errors import UserError, closest

_MAX_BYTES = 200 * 10**6
_MAX_TITLE_LINES = 20
_GROUPED = r"-?[1-9]\d{{0,2}}(?:{0}\d{{3}})+(?:{1}\d+)?"  # as in 12,345.6
_DOTTED = re.compile(_GROUPED.format(r"\.", ","))


class LogTable:
    """Its header is the first line that has one of `known` columns."""

    def __init__(self, path: Path, known: Collection[str]) -> None:
        self.path = path
        if path.stat().st_size > _MAX_BYTES:
            raise UserError(f"{path} has over {_MAX_BYTES // 10**6} MB; give a shorter log.")
        # Only a title can hold letters that are not ASCII. A crash can leave zero bytes.
        text = path.read_text("utf-8-sig", errors="replace").rstrip("\0")
        self.title: list[str] = []
        self.names: list[str] = []
        self._rows: dict[int, list[str]] = {}  # by their lines
        try:
            if text.strip():
                self._parse(text, set(map(_key, known)))
        except csv.Error as error:
            raise UserError(f"{path} is no CSV file ({error}); save it as one, in UTF-8.") from None

    def _parse(self, text: str, known: set[str]) -> None:
        lines = io.StringIO(text)
        while len(self.title) < _MAX_TITLE_LINES and (line := lines.readline()):
            for separator in ",;\t|":
                names = [name.strip() for name in next(csv.reader([line], delimiter=separator))]
                if len(names) > 1 and known.intersection(map(_key, names)):
                    self.names = names
                    self._read_rows(csv.reader(lines, delimiter=separator), text.endswith("\n"))
                    return
            self.title += [line] if re.search(r"\w", line) else []
        if "\n" in text or "\0" in text:  # Else its header is still being written.
            fix = (
                "save it as CSV in UTF-8" if "\0" in text else "give a progress.csv or monitor.csv"
            )
            raise UserError(f"{self.path} has no header with a column of steps; {fix}.")

    def _read_rows(self, reader: Any, ends_whole: bool) -> None:
        rows = {len(self.title) + 1 + reader.line_num: list(_cells(row)) for row in reader}
        self._rows = {line: row for line, row in rows.items() if any(row)}
        last = max(self._rows, default=None)
        if (last and not ends_whole and len(self._rows[last]) < len(self.names)) or (
            last and not ends_whole and self._is_cut(self._rows[last][-1], last)
        ):
            del self._rows[last]
        for line, row in self._rows.items():
            if any(row[len(self.names) :]):
                raise UserError(
                    f"{self.path}, line {line}, has more cells than the header; if its numbers "
                    "have decimal commas, save it with semicolons between the cells."
                )

    def _is_cut(self, cell: str, line: int) -> bool:
        """Only a rising count can tell, by having fewer digits than the one before."""
        earlier = [row[-1] for number, row in self._rows.items() if number < line]
        if len(earlier) < 2 or not all(each.isdecimal() for each in (cell, *earlier)):
            return False
        counts = list(map(int, earlier))
        return counts == sorted(set(counts)) and len(cell) < len(earlier[-1])

    def __contains__(self, name: str) -> bool:
        return _key(name) in map(_key, self.names)

    def column(self, name: str) -> np.ndarray:
        """An empty cell is nan, and a list, with a value for each agent, gives its mean."""
        places = [i for i, own in enumerate(self.names) if _key(own) == _key(name)]
        if len(places) != 1:
            match = closest(name, self.names)
            fix = f"did you mean {match}?" if match else f"it has {', '.join(self.names)[:300]}."
            problem = f"two columns {name!r}; drop one." if places else f"no column {name!r}; {fix}"
            raise UserError(f"{self.path} has {problem}")
        cells = {line: "".join(row[places[0] :][:1]) for line, row in self._rows.items()}
        marked = [cell for cell in cells.values() if "[" not in cell]
        if any("," in cell for cell in marked):
            decimal_commas = self._has_decimal_commas()
            if decimal_commas is None:
                raise UserError(
                    f"{self.path} has numbers like 1,024, whose comma may mark decimals or "
                    "thousands; save it with decimal points and no thousands separators."
                )
        else:
            decimal_commas = (
                any(_DOTTED.fullmatch(x) for x in marked) and self._has_decimal_commas()
            )
        values = []
        for line, cell in cells.items():
            try:
                values.append(_number(cell, bool(decimal_commas)))
            except ValueError:
                raise UserError(
                    f"{self.path}, line {line}, has {cell[:40]!r} as its {name}; give a number."
                ) from None
        return np.array(values, float)

    def _has_decimal_commas(self) -> bool | None:
        """None if no cell tells."""
        cells = [cell for row in self._rows.values() for cell in row]
        for comma, (mark, other) in (True, (",", r"\.")), (False, (r"\.", ",")):
            decimal = re.compile(rf"-?[\d{other}]+{mark}\d+(?:[eE][-+]?\d+)?")
            grouped = re.compile(_GROUPED.format(mark, other))
            if any(decimal.fullmatch(cell) and not grouped.fullmatch(cell) for cell in cells):
                return comma
        return None


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


def _cells(row: list[str]) -> Iterator[str]:
    """The originals do not quote a list, so that its commas split it."""
    pending: list[str] = []
    for cell in map(str.strip, row):
        pending.append(cell)
        if not pending[0].startswith("[") or cell.endswith("]"):
            yield ";".join(pending)
            pending = []


def _number(cell: str, decimal_commas: bool) -> float:
    if cell.startswith("["):
        return statistics.fmean(map(float, re.findall(r"[^][\s,;]+", cell) or ["nan"]))
    if cell.lower() in ("", "none", "#n/a", "#name?", "#num!"):  # A spreadsheet spoils -inf.
        return math.nan
    cell = re.sub(r"(?<=\d)\s(?=\d{3})", "", cell)  # between thousands
    if not decimal_commas:
        return float(cell.replace(",", ""))
    return float((cell.replace(".", "") if _DOTTED.fullmatch(cell) else cell).replace(",", "."))
