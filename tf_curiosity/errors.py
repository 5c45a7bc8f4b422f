"""The errors that reach users as one line, with no traceback."""

import difflib
import traceback
from collections.abc import Iterable, Sequence


class UserError(Exception):
    """Bad input. The message names the flag or file, and the fix."""


class RunError(Exception):
    """Training cannot go on. The run's last checkpoint is still good."""


class StorageError(RunError, OSError):
    """The cause lies with the file system."""


class RankLostError(RunError):
    """The cause lies with another rank."""


def place_of(error: BaseException, within: str = "") -> str:
    """The innermost file and line of a traceback, perhaps only in one module, as " at ..."."""
    places = [
        f" at {frame.f_code.co_filename}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if within in ("", frame.f_globals.get("__name__"))
    ]
    return places[-1] if places else ""


def check_range(name: str, value: float, low: float, high: float = float("inf")) -> None:
    """For arguments of the Python classes, which pass through no flag."""
    if not low <= value <= high:
        raise UserError(f"{name}={value} is out of range; give a value from {low} to {high}.")


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is most likely a slip for, in any letter case."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    matches = difflib.get_close_matches(word.lower()[:100], by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise UserError(f"{name}={value!r} is not valid; give {' or '.join(choices)}.")
