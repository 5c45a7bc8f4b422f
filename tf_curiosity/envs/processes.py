"""Starting child processes that neither run the user's script nor outlive their parent."""

import contextlib
import multiprocessing
import multiprocessing.resource_tracker
import os
import pickle
import signal
import sys
import threading
import types
from collections.abc import Iterator
from typing import Any

import cloudpickle
import gymnasium

from tf_curiosity.errors import UserError


@contextlib.contextmanager
def signals_blocked() -> Iterator[None]:
    """Workers inherit the block: a signal to the whole group must leave them to be saved."""
    multiprocessing.resource_tracker.ensure_running()  # Starting it would lift the block.
    before = signal.pthread_sigmask(
        signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
    )
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextlib.contextmanager
def main_module_hidden() -> Iterator[None]:
    """Else `spawn` runs the user's script again in every worker, TensorFlow and all."""
    main = sys.modules["__main__"]
    sys.modules["__main__"] = types.ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def portable_registry(env_id: str) -> dict[str, Any]:
    """Gymnasium's, for a child. A script may have registered ids, and children do not run it."""
    portable = {}
    for name, spec in gymnasium.registry.items():
        try:
            cloudpickle.dumps(spec)
            portable[name] = spec
        except (TypeError, pickle.PicklingError) as error:
            if name == env_id:
                raise UserError(
                    f"--env={env_id!r} cannot be handed to another process ({error}); register it "
                    "in a module, and write module:Id."
                ) from error
    return portable


def exit_with_parent() -> None:
    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
