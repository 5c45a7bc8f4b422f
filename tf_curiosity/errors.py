"""The errors that reach users as one line, with no traceback."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator


class UserError(Exception):
    """Bad input. The message names the flag or file, and the fix."""


class RunError(Exception):
    """Training cannot go on. The run's last checkpoint is still good."""


@contextlib.contextmanager
def environment_faults() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise RunError(f"the environment raised {error!r}") from error


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is most likely a slip for, in any letter case."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    matches = difflib.get_close_matches(word.lower()[:100], by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None
