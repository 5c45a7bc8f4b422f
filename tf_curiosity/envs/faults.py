"""Naming what goes wrong in an environment: it raises, exits, or never answers."""

import contextlib
import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterator

from tf_curiosity.errors import RunError, UserError, place_of

_INTERRUPT = signal.SIGURG  # Unlike SIGALRM, no program is likely to have a use for it.
_TICKS_TO_GIVE_UP = 10
_calls: dict[int, object] = {}  # by thread, a token for the call into environments that it is in


class _Hang(BaseException):
    """No `except Exception` in an environment catches it."""


class environment_faults:  # noqa: N801
    """Around each call into environments, and each wait for them.

    A generator would do, but costs a good share of a small task's step.
    """

    def __init__(self, timed: bool = True) -> None:
        self._timed = timed

    def __enter__(self) -> None:
        _calls[threading.get_ident()] = self if self._timed else None

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        _calls.pop(threading.get_ident(), None)
        if error is None or isinstance(error, RunError | UserError):
            return
        if isinstance(error, _Hang):
            raise RunError(str(error)) from error
        if isinstance(error, Exception | SystemExit):
            text = " ".join("".join(traceback.format_exception_only(error)).split())[:300]
            raise RunError(f"the environment raised {text}{place_of(error)}") from error


@contextlib.contextmanager
def hangs_reported(seconds: float, explain: Callable[[str], str] = str) -> Iterator[None]:
    """Interrupts a call of the main thread that takes this long. With 0 it never does.

    Compiled code may ignore that. Then the process ends, with the line that `explain` gives.
    """
    main = threading.main_thread()
    if not seconds or threading.current_thread() is not main:
        yield
        return
    cause = (
        f"the environment hangs, with no answer within --env_timeout={seconds:g} seconds (which a "
        "run's flags.cfg may change)"
    )
    thread, tick, done = threading.get_ident(), min(seconds, 1), threading.Event()
    overdue = None

    def watch() -> None:
        nonlocal overdue
        call: object = None
        ticks = 0  # A clock would also count the time that a job is suspended.
        while not done.wait(tick):
            before, call = call, _calls.get(thread)
            ticks = ticks + 1 if call and call is before else 0
            if ticks >= seconds / tick + _TICKS_TO_GIVE_UP:
                os.write(2, f"error: {explain(cause)}\n".encode(errors="replace"))
                os._exit(1)
            if ticks >= seconds / tick:
                overdue = call
                signal.pthread_kill(thread, _INTERRUPT)

    def interrupt(number: int, frame: object) -> None:
        if overdue and _calls.get(thread) is overdue:
            raise _Hang(cause)

    handler, watcher = signal.signal(_INTERRUPT, interrupt), threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
        signal.signal(_INTERRUPT, handler or signal.SIG_DFL)
