"""Importing a module that the user has named."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Iterable
from types import ModuleType

from tf_curiosity.errors import UserError
from tf_curiosity.process.import_path import enclosing_run, forget_run_folders


def import_named(module: str, flag: str) -> ModuleType:
    """Looks in the current folder too, which `python -m` would and an installed program won't."""
    if module.endswith(".py") or os.sep in module:
        raise UserError(f"{flag} names a file; give its module's name, with no folder or .py.")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    forget_run_folders()
    if run := _run_that_holds(module, sys.path) or (
        not _is_found(module) and _run_that_holds(module, [os.getcwd()])
    ):
        raise UserError(
            f"{flag} names a module inside the run folder {run}, and nothing there is ever "
            "imported; if you trust it, move it out."
        )
    try:
        return importlib.import_module(module)
    except Exception as error:
        raise UserError(
            f"{flag} needs the module {module!r}, but importing it raised {error!r}; install it, "
            "mend it, or run from its folder."
        ) from error


def _is_found(module: str) -> bool:
    top = module.partition(".")[0]
    return top in sys.modules or bool(top and importlib.util.find_spec(top))


def _run_that_holds(module: str, folders: Iterable[str]) -> str | None:
    """Follows the search for a module and its packages, and runs none of them."""
    for part in module.split("."):
        if not (spec := importlib.machinery.PathFinder.find_spec(part, list(folders))):
            return None
        # Under its bare name, a namespace package would look its folders up anew in `sys.path`.
        folders = [os.path.join(each, part) for each in folders]
        places = [spec.origin] if spec.origin else folders
        if run := next(filter(None, map(enclosing_run, places)), None):
            return run
    return None
