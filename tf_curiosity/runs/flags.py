"""A run's flags.cfg, as today's flags."""

import sys
from collections.abc import Iterable
from pathlib import Path

from tf_curiosity.config import flagfiles
from tf_curiosity.config.flags import Assignment
from tf_curiosity.config.settings import MODULE, NAMING_MODULES
from tf_curiosity.process.objects import PYTHON
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.migrations import flag_changes
from tf_curiosity.runs.progress import say


def read_flags(run: RunFolder) -> list[Assignment]:
    stored = flagfiles.read(run.flags)
    changes = flag_changes(run.format_version(), run.algorithm(), {k: x for k, x, _ in stored})
    added, reset = (
        [Assignment(name, str(value), f"{run.flags}, line 0") for name, value in each.items()]
        for each in changes
    )
    return added + stored + reset


def announce_modules(run: RunFolder, stored: Iterable[Assignment]) -> None:
    """Whoever opens a stranger's run sees what it is about to import."""
    for flag, value, _ in stored:
        if flag in (*NAMING_MODULES, "eval_env", "env_wrapper"):
            modules = MODULE.findall(value or "")[: 1 if flag == "env_wrapper" else None]
            for module in sorted({*modules} - {PYTHON, *sys.modules}):
                say(f"Importing the module {module!r}, which --{flag} names in {run.flags}")


def expand(assignments: Iterable[Assignment]) -> list[Assignment]:
    """As `flagfiles.expand`, where a run's own flags.cfg repeats that run, however old it is."""

    def read(path: Path) -> list[Assignment]:
        run = RunFolder(path.parent)
        if not (run.exists() and path.samefile(run.flags)):
            return flagfiles.read(path)
        stored = read_flags(run)
        announce_modules(run, stored)
        return stored

    return flagfiles.expand(assignments, read)
