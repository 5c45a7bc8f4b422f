"""Keeping run folders off Python's path. A run may be a stranger's, and hold a `signal.py`.

This imports only what Python has loaded as it starts.
"""

import os
import sys


def enclosing_run(path: str) -> str | None:
    """The run folder that `path` is, or lies in."""
    path = os.path.realpath(path)
    while not all(os.path.isfile(os.path.join(path, name)) for name in ("run.json", "flags.cfg")):
        if os.path.dirname(path) == path:
            return None
        path = os.path.dirname(path)
    return path


def forget_run_folders() -> None:
    sys.path[:] = [folder for folder in sys.path if not enclosing_run(folder)]
