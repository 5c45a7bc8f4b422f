"""A log as its writer left it, as it is being written, or as a spreadsheet saved it again."""

import math
import re
import statistics
from collections.abc import Collection
from pathlib import Path

import numpy as np

from tf_curiosity.errors import UserError, closest
from tf_curiosity.legacy.log_formats import key, parse

_MAX_BYTES = 200 * 10**6
_GROUPED = r"-?[1-9]\d{{0,2}}(?:{0}\d{{3}})+(?:{1}\d+)?"  # as in 12,345.6
_DOTTED = re.compile(_GROUPED.format(r"\.", ","))


class NoColumnError(UserError):
    """A log lacks what is to be drawn. Another log of the same run may have it."""


class LogTable:
    """A CSV file's header is the first line that has one of `known` columns."""

    def __init__(self, path: Path, known: Collection[str]) -> None:
        self.path = path
        if path.stat().st_size > _MAX_BYTES:
            raise UserError(f"{path} has over {_MAX_BYTES // 10**6} MB; give a shorter log.")
        # Only a title can hold letters that are not ASCII. A crash can leave zero bytes.
        log = parse(path, path.read_text("utf-8-sig", errors="replace").rstrip("\0"), known)
        self.names, self.titles, self._rows = log.names, log.titles, log.rows
        self.lines = np.array(list(log.rows), int)  # of the rows

    def __contains__(self, name: str) -> bool:
        return key(name) in map(key, self.names)

    def lacks(self, what: str, flag: str) -> NoColumnError:
        return NoColumnError(
            f"{self.path} has no known column of {what}; choose one with {flag}. It has "
            f"{', '.join(self.names)[:300]}."
        )

    def column(self, name: str) -> np.ndarray:
        """An empty cell is nan, and a list, with a value for each agent, gives its mean."""
        wanted = key(name)
        if name not in self:
            match = closest(name, self.names)
            fix = f"did you mean {match}?" if match else f"it has {', '.join(self.names)[:300]}."
            raise NoColumnError(f"{self.path} has no column {name!r}; {fix}")
        if list(map(key, self.names)).count(wanted) > 1:
            raise UserError(f"{self.path} has two columns {name!r}; drop one.")
        cells = {
            line: "".join(row[places[wanted] :][:1]) if wanted in places else ""
            for line, (places, row) in self._rows.items()
        }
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
        cells = [cell for row in self._rows.values() for cell in row.cells]
        for comma, (mark, other) in (True, (",", r"\.")), (False, (r"\.", ",")):
            decimal = re.compile(rf"-?[\d{other}]+{mark}\d+(?:[eE][-+]?\d+)?")
            grouped = re.compile(_GROUPED.format(mark, other))
            if any(decimal.fullmatch(cell) and not grouped.fullmatch(cell) for cell in cells):
                return comma
        return None


def _number(cell: str, decimal_commas: bool) -> float:
    if cell.startswith("["):
        return statistics.fmean(map(float, re.findall(r"[^][\s,;]+", cell) or ["nan"]))
    if cell.lower() in ("", "none", "#n/a", "#name?", "#num!"):  # A spreadsheet spoils -inf.
        return math.nan
    cell = re.sub(r"(?<=\d)\s(?=\d{3})", "", cell)  # between thousands
    if not decimal_commas:
        return float(cell.replace(",", ""))
    return float((cell.replace(".", "") if _DOTTED.fullmatch(cell) else cell).replace(",", "."))
