"""A run's flags.cfg, as today's flags."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tf_curiosity.config import flagfiles
from tf_curiosity.config.flags import Assignment
from tf_curiosity.config.settings import MODULE, NAMING_MODULES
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


def announce_modules(run: RunFolder, values: Mapping[str, Any]) -> None:
    """Whoever opens a stranger's run sees what it is about to import."""
    for flag in (*NAMING_MODULES, "eval_env"):
        for module in sorted(set(MODULE.findall(values.get(flag) or "")) - sys.modules.keys()):
            say(f"Importing the module {module!r}, which --{flag} names in {run.flags}")


def expand(assignments: Iterable[Assignment]) -> list[Assignment]:
    """As `flagfiles.expand`, where a run's own flags.cfg repeats that run, however old it is."""

    def read(path: Path) -> list[Assignment]:
        run = RunFolder(path.parent)
        if not (run.exists() and path.samefile(run.flags)):
            return flagfiles.read(path)
        stored = read_flags(run)
        announce_modules(run, {name: value for name, value, _ in stored})
        return stored

    return flagfiles.expand(assignments, read)
