"""The rows of a log, whether it is a CSV file, lines of JSON, or printed tables."""

import csv
import dataclasses
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tf_curiosity.errors import UserError

_MAX_TITLE_LINES = 20
_SEPARATORS = ",;\t|"
# baselines, Stable-Baselines and Spinning Up print boxes. rllab and garage print two bare columns.
_BOXES = r"-{5,}", r"\|(?P<name>[^|]+)\|(?P<cell>[^|]*)\|"
_COLUMNS = r"(?:.*\| )?-{2,}  -+", r"(?:.*\| )?(?P<name>[^|]*?\S)  +(?P<cell>\S+)"


class Row(NamedTuple):
    places: dict[str, int]  # of its cells, by their columns' keys
    cells: list[str]


@dataclasses.dataclass
class Log:
    names: list[str] = dataclasses.field(default_factory=list)  # as they are written
    rows: dict[int, Row] = dataclasses.field(default_factory=dict)  # by their lines
    titles: dict[int, str] = dataclasses.field(default_factory=dict)  # the same

    def header(self, names: list[str]) -> dict[str, int]:
        """Notes the columns of the rows to come, and returns their places."""
        earlier = set(map(key, self.names))
        self.names += [name for name in names if key(name) not in earlier]
        return {key(name): place for place, name in enumerate(names)}


def key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


def parse(path: Path, text: str, known: Collection[str]) -> Log:
    """A CSV file's header is the first line that has one of `known` columns."""
    if re.match(r'[\s[]*\{\s*"', text):
        return _from_records(_json_lines(path, text))
    for rule, entry in _BOXES, _COLUMNS:
        if re.search(rf"(?m)^{rule} *\n{entry} *$", text):
            return _from_records(_printed_tables(text, re.compile(rule), re.compile(entry)))
    try:
        return _from_csv(path, text, set(map(key, known)))
    except csv.Error as error:
        raise UserError(f"{path} is no CSV file ({error}); save it as one, in UTF-8.") from None


def _from_records(records: Iterable[tuple[int, dict[str, str]]]) -> Log:
    log, places = Log(), {}
    for line, record in records:
        if "t_start" in record:  # the title of a monitor.json
            log.titles[line] = f"t_start: {record['t_start']}"
            continue
        if (names := tuple(record)) not in places:
            places[names] = log.header(list(names))
        log.rows[line] = Row(places[names], list(record.values()))
    return log


def _json_lines(path: Path, text: str) -> Iterator[tuple[int, dict[str, str]]]:
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        try:
            yield number, {name: str(value) for name, value in json.loads(line).items()}
        except (ValueError, AttributeError, RecursionError):
            is_being_written = number == len(lines) and line.startswith("{")
            if line.strip() and not is_being_written:
                raise UserError(
                    f"{path}, line {number}, is no JSON object; give a log with one on each line."
                ) from None


def _printed_tables(
    text: str, rule: re.Pattern[str], entry: re.Pattern[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """A table counts once the rule below it is written."""
    first, group, record = 0, "", dict[str, str]()
    for number, line in enumerate(map(str.rstrip, text.split("\n")), 1):
        if rule.fullmatch(line):
            if record:
                yield first, record
            first, group, record = number, "", {}
        elif not (found := entry.fullmatch(line)):
            record = {}  # It was other output, between two tables.
        elif (name := found["name"].strip()).endswith("/"):
            group = name
        else:
            record[(group if found["name"].startswith("  ") else "") + name] = found["cell"].strip()


def _from_csv(path: Path, text: str, known: set[str]) -> Log:
    """Without a known column, it has the names of its widest line and no rows."""
    # A job that was killed may have left its last row without an end.
    log, lines = Log(), io.StringIO(re.sub(r'(?<=[\d.,])(# ?\{"t_start")', r"\n\1", text))
    widest: list[str] = []
    for number, line in enumerate(lines, 1):
        for separator in _SEPARATORS:
            names = [name.strip() for name in next(csv.reader([line], delimiter=separator))]
            if len(names) > 1 and known.intersection(map(key, names)):
                reader = csv.reader(lines, delimiter=separator)
                rows = ((number + reader.line_num, list(_cells(row))) for row in reader)
                _add_rows(path, log, [(number, names), *rows], known)
                return log if text.endswith("\n") else _without_cut_row(log)
            if not line.startswith("#"):
                widest = max(widest, [name for name in names if name], key=len)
        if re.search(r"\w", line):
            log.titles[number] = line
        if len(log.titles) >= _MAX_TITLE_LINES:
            break
    if "\0" in text:
        raise UserError(f"{path} is no text in UTF-8; give a log, saved as CSV in UTF-8.")
    if len(widest) > 1 and "\n" in text:  # Else its header may still be being written.
        log.header(widest)
    return log


def _add_rows(path: Path, log: Log, rows: list[tuple[int, list[str]]], known: set[str]) -> None:
    """A job that was appended may have brought a title and a header of its own."""
    places: dict[str, int] = {}
    width = 0
    for line, cells in rows:
        if not any(cells):
            continue
        if width and re.match(r"#[\s{]", cells[0]):
            log.titles[line] = ",".join(cells)
        elif not width or _is_header(cells, known):
            places, width = log.header(cells), len(cells)
        elif any(cells[width:]):
            raise UserError(
                f"{path}, line {line}, has more cells than the header; if its numbers have "
                "decimal commas, save it with semicolons between the cells."
            )
        else:
            log.rows[line] = Row(places, cells)


def _is_header(cells: list[str], known: set[str]) -> bool:
    return not any(cell[:1].isdigit() for cell in cells) and not known.isdisjoint(map(key, cells))


def _without_cut_row(log: Log) -> Log:
    """Only a rising count shows a cut in its cell, by having fewer digits than the one before."""
    if not log.rows:
        return log
    *earlier, last = log.rows.values()
    cells = [row.cells[-1] for row in earlier]
    counts = [int(cell) for cell in cells if cell.isdecimal()]
    rises = len(counts) == len(cells) > 1 and counts == sorted(set(counts))
    shorter = rises and last.cells[-1].isdecimal() and len(last.cells[-1]) < len(cells[-1])
    if shorter or len(last.cells) <= max(last.places.values()):
        log.rows.popitem()
    return log


def _cells(row: list[str]) -> Iterator[str]:
    """The originals do not quote a list, so that its commas split it."""
    pending: list[str] = []
    for cell in map(str.strip, row):
        pending.append(cell)
        if not pending[0].startswith("[") or cell.endswith("]"):
            yield ";".join(pending)
            pending = []
