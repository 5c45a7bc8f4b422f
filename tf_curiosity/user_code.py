"""Importing a module that the user has named."""

import importlib
import os
import sys
from types import ModuleType

from tf_curiosity.errors import UserError


def import_named(module: str, flag: str) -> ModuleType:
    """Looks in the current folder too, which `python -m` would and an installed program won't."""
    if module.endswith(".py") or os.sep in module:
        raise UserError(f"{flag} names a file; give its module's name, with no folder or .py.")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return importlib.import_module(module)
    except Exception as error:
        raise UserError(
            f"{flag} needs the module {module!r}, but importing it raised {error!r}; install it, "
            "mend it, or run from its folder."
        ) from error
