"""Starting child processes that neither run the user's script nor outlive their parent."""

import contextlib
import fcntl
import multiprocessing
import multiprocessing.resource_tracker
import os
import pickle
import signal
import sys
import threading
import time
import types
from collections.abc import Iterator

import cloudpickle
import gymnasium

from tf_curiosity.errors import UserError
from tf_curiosity.process.import_path import forget_run_folders
from tf_curiosity.process.stop_signals import STOPS, handle

_SAFE_PATH = "PYTHONSAFEPATH"
_SECONDS_BETWEEN_LOOKS = 0.5


def leave_stops_to_parent() -> None:
    """A signal to all of a job's processes must leave this one to be saved.

    Its own children hear signals as usual, which they would not if these stayed blocked.
    """
    for number in STOPS:
        handle(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)


@contextlib.contextmanager
def spawning() -> Iterator[None]:
    """Around the start of children, which are deaf to stops until they unblock them.

    Else `spawn` would also run the user's script again in each, TensorFlow and all, and take
    Python's own modules from the current folder, which may be a stranger's run.
    """
    forget_run_folders()
    with contextlib.ExitStack() as stack:
        if not os.environ.get(_SAFE_PATH):
            os.environ[_SAFE_PATH] = "1"
            stack.callback(os.environ.pop, _SAFE_PATH)
        stack.callback(sys.modules.__setitem__, "__main__", sys.modules["__main__"])
        sys.modules["__main__"] = types.ModuleType("__main__")
        multiprocessing.resource_tracker.ensure_running()  # Starting it would lift the block.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)
        stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def pickled_registry(env_id: str) -> bytes:
    """Gymnasium's, for a child. A script may have registered ids, and children do not run it."""
    with contextlib.suppress(TypeError, pickle.PicklingError):
        return cloudpickle.dumps(gymnasium.registry)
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
    return cloudpickle.dumps(portable)


def exit_with_parent() -> None:
    """First thing in a child. It ends with its parent, as does any group that it then leads.

    Its environments may then start processes as they would anywhere else.
    """
    parent, pid = multiprocessing.parent_process(), os.getpid()
    assert parent is not None
    if sys.platform == "linux":  # The kernel itself kills, so stuck compiled code is no obstacle.
        fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, -pid)
        fcntl.fcntl(parent.sentinel, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)

    def watch() -> None:  # A process that the parent has forked keeps the sentinel open.
        while os.getppid() == parent.pid:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        kill_group(pid)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    os.environ.pop(_SAFE_PATH, None)
    multiprocessing.current_process().daemon = False
    multiprocessing.set_start_method(None, force=True)


def kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
