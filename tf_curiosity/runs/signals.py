"""Holding back Ctrl-C and SIGTERM until the run has saved."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator

from tf_curiosity.process.stop_signals import STOPS, handle
from tf_curiosity.runs.progress import is_quiet

# Wrappers such as `timeout` pass one Ctrl-C on twice. Only a later one is the user insisting.
_ECHO_SECONDS = 1.0
_NOTICE = b"\nStopping after this iteration; Ctrl-C again to stop unsaved.\n"


@contextlib.contextmanager
def deferred_signals(quiet: bool = False) -> Iterator[Callable[[], bool]]:
    """Gives a function that says whether a signal has come; the signal is delivered on exit."""
    received: list[tuple[int, float]] = []

    def defer(number: int, frame: object) -> None:
        if not received:
            received.append((number, time.monotonic()))
            with contextlib.suppress(OSError):  # `print` is not safe in a signal handler.
                os.write(2, b"" if quiet or is_quiet() else _NOTICE)
        elif number == signal.SIGINT and time.monotonic() - received[0][1] > _ECHO_SECONDS:
            raise KeyboardInterrupt

    # Signals that are ignored stay so: SIGHUP under nohup, SIGINT in a script's background job.
    numbers = [number for number in STOPS if signal.getsignal(number) != signal.SIG_IGN]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    handlers = {number: handle(number, defer) for number in numbers}
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if received:
        signal.raise_signal(received[0][0])
