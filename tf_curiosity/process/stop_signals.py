"""Handling Ctrl-C, SIGTERM and SIGHUP here, but not in a process that an environment forks.

Such a process would inherit the handlers, and its environment could then not end it.
"""

import os
import signal
import threading
import weakref
from collections.abc import Callable
from typing import Any

STOPS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP

_handlers: weakref.WeakSet[Callable[..., None]] = weakref.WeakSet()
_forking = threading.local()


def handle(number: int, handler: Callable[..., None]) -> Any:
    """As `signal.signal`, for this process alone."""
    _handlers.add(handler)
    return signal.signal(number, handler)


def _hold() -> None:
    """A signal that came before the child has dropped the handlers would be lost."""
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)


def _release() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)


def _drop_handlers() -> None:
    for number in STOPS:
        if signal.getsignal(number) in _handlers:
            usual: Any = signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
            signal.signal(number, usual)
    _release()


os.register_at_fork(before=_hold, after_in_parent=_release, after_in_child=_drop_handlers)
