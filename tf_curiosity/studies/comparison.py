"""What `compare` finds, and its table as Markdown, CSV or LaTeX."""

import csv
import dataclasses
import io
import math
import re
from typing import Any

Interval = tuple[float, float] | None

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # These two would be read as part of the line break before them.
    "[": "{[}",
    "*": "{*}",
}


@dataclasses.dataclass(frozen=True)
class Group:
    """The runs of one setting. An interval is None if a task has only one run."""

    label: str
    flags: dict[str, object]  # those that tell it from the others
    runs: int
    mean: float
    iqm: float
    interval: Interval  # 95%, of the IQM
    scores: dict[str, list[float]]  # of its runs, by task
    beats: dict[str, float]  # the chance for each other group of the same tasks, by its label
    baseline: str | None  # the label of the one among those that the table shows
    beats_interval: Interval  # 95%, of that chance
    reached: int | None  # the runs that reached the target
    steps_to_target: float | None  # their median, counting the others as never


@dataclasses.dataclass(frozen=True)
class Comparison:
    """`groups` are the rows. `notes` say what a reader has to know, such as too few seeds."""

    groups: list[Group]
    column: str
    steps: dict[str, float | None]  # at which each task was scored; None for each run's own end
    target: float | None
    notes: list[str]

    def __str__(self) -> str:
        return self.markdown()

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def as_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def markdown(self) -> str:
        rows = [[_for_markdown(cell) for cell in row] for row in self._cells()]
        widths = [max(4, *map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
        padded = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
        table = "".join(f"| {' | '.join(row)} |\n" for row in padded)
        return f"{table}\n{_for_markdown(self._caption())}\n"

    def latex(self) -> str:
        """A `tabular` that needs no package."""
        header, *rows = (
            " & ".join([_for_latex(label), *(_minus(_for_latex(cell)) for cell in cells)]) + r" \\"
            for label, *cells in self._cells()
        )
        comments = [f"% {_printable(line)}" for line in [self._caption(), *self.notes]]
        begin = rf"\begin{{tabular}}{{l{'r' * (len(self._cells()[0]) - 1)}}}"
        lines = [*comments, begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
        return "\n".join(lines) + "\n"

    def csv(self) -> str:
        """With every digit, and a column for each flag."""
        flags = list(dict.fromkeys(name for group in self.groups for name in group.flags))
        header = ["group", *flags, "runs", "mean", "iqm", "iqm_low", "iqm_high"]
        header += ["baseline", "beats", "beats_low", "beats_high", "reached", "steps_to_target"]
        rows: list[list[Any]] = [
            [
                *(group.label, *map(group.flags.get, flags), group.runs, group.mean, group.iqm),
                *(group.interval or (None, None)),
                *(group.baseline, group.beats.get(group.baseline or "")),
                *(group.beats_interval or (None, None)),
                *(group.reached, group.steps_to_target),
            ]
            for group in self.groups
        ]
        width = len(header) - 2 * (self.target is None)
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
            map(_for_spreadsheet, row[:width]) for row in [header, *rows]
        )
        return text.getvalue()

    def _cells(self) -> list[list[str]]:
        groups = self.groups
        columns = {
            "Group": [group.label for group in groups],
            "Runs": [str(group.runs) for group in groups],
            "Mean": [_number(group.mean) for group in groups],
            "IQM": [_number(group.iqm) for group in groups],
            "95% interval": [
                " to ".join(map(_number, group.interval or ())) or "n/a" for group in groups
            ],
        }
        if any(group.baseline for group in groups):
            columns["P(beats baseline)"] = [_chance(group) for group in groups]
        if self.target is not None:
            columns[f"Steps to {self.target:g}"] = [_steps(group) for group in groups]
        return [list(columns), *map(list, zip(*columns.values(), strict=True))]

    def _caption(self) -> str:
        ends = {
            t: "at its end" if s is None else f"at step {s:,.0f}" for t, s in self.steps.items()
        }
        where = "; ".join(f"{end} on {task}" if task else end for task, end in ends.items())
        return f"A run's score is its {self.column} {where}. The interval is that of the IQM."


def _number(value: float) -> str:
    """Four digits, or all before the point."""
    if value and not 1e-3 <= abs(value) < 1e9:
        return f"{value:.3e}"
    return f"{value:,.{max(3 - math.floor(math.log10(abs(value) or 1)), 0)}f}"


def _chance(group: Group) -> str:
    if group.baseline is None:
        return "baseline" if group.beats else "n/a"
    limits = " ({:.2f} to {:.2f})".format(*group.beats_interval) if group.beats_interval else ""
    return f"{group.beats[group.baseline]:.2f}{limits}"


def _steps(group: Group) -> str:
    median = "never" if group.steps_to_target is None else f"{group.steps_to_target:,.0f}"
    return f"{median} ({group.reached} of {group.runs})"


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def _for_markdown(text: str) -> str:
    """An underscore within a word means nothing there."""
    return re.sub(r"[][\\`*|<>&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _printable(text))


def _for_latex(text: str) -> str:
    return "".join(_LATEX.get(each, each) for each in _printable(text)).replace("--", "-{}-")


def _minus(text: str) -> str:
    return re.sub(r"(?<!\w)-(?=\d)", "$-$", text)


def _for_spreadsheet(cell: object) -> object:
    """It would run text that starts like a formula."""
    if not isinstance(cell, str):
        return cell
    return ("'" if cell.lstrip().startswith(("=", "+", "-", "@")) else "") + _printable(cell)
