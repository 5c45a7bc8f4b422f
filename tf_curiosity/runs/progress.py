"""What a user sees of a run: a bar in a terminal, and plain lines elsewhere."""

import contextlib
import datetime
import sys
import threading
import time
from typing import Self

import tqdm

_SECONDS_BETWEEN_LINES = 5
_YEAR = datetime.timedelta(days=365).total_seconds()


def say(line: str) -> None:
    with contextlib.suppress(OSError):  # A reader that has gone must not end the run.
        print(line, flush=True)


def warn(line: str) -> None:
    print(f"warning: {line}", file=sys.stderr)


class _Bar(tqdm.tqdm):
    _lock = threading.RLock()  # tqdm's own is a named semaphore, which a kill would leave behind.


class Progress:
    def __init__(self, title: str, start: int, total: int) -> None:
        self._title, self._total = title, total
        self._first: tuple[int, float] | None = None
        self._next_line_at = 0.0
        self._bar = _Bar(
            desc=title,
            initial=start,
            total=total,
            unit_scale=True,
            bar_format="{l_bar}{bar}| {n_fmt}/{total_fmt} steps{postfix}",
            file=sys.stdout,
            dynamic_ncols=True,
            miniters=1,
            disable=not (total and sys.stdout.isatty()),
        )

    def show(self, steps: int, note: str = "", total: int | None = None) -> None:
        self._total = self._bar.total = total or self._total
        now = time.monotonic()
        details = ", ".join(filter(None, [note, self._pace(steps, now)]))
        if not self._bar.disable:
            self._bar.set_postfix_str(details, refresh=False)
            self._bar.update(steps - self._bar.n)
        elif now >= self._next_line_at or steps == self._total:
            line = f"{self._title}: {steps:,} of {self._total:,} steps"
            say(f"{line}, {details}" if details else line)
            self._next_line_at = now + _SECONDS_BETWEEN_LINES

    def _pace(self, steps: int, now: float) -> str:
        # Timed from the first report on, which leaves out compiling.
        if self._first is None:
            self._first = steps, now
            return ""
        rate = (steps - self._first[0]) / (now - self._first[1])
        seconds = round((self._total - steps) / rate)
        left = (
            f"{seconds / _YEAR:,.1f} years" if seconds > _YEAR else datetime.timedelta(0, seconds)
        )
        return f"{rate:,.0f} steps/s, {left} left"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._bar.close()
