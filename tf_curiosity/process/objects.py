"""A script's own objects, lent for one call under the names that a run's flags give them.

They reach child processes in memory, and are never stored.
"""

import contextlib
import pickle
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import cloudpickle

from tf_curiosity.errors import UserError
from tf_curiosity.process.user_code import import_named

PYTHON = "<python>"  # in place of a module, as in --env=<python>:Corridor

_lent: dict[str, Any] = {}


class _Pickled(bytes):
    """Loaded at its first use, since a bonus would import TensorFlow before that is set up."""


def is_lent(name: str) -> bool:
    return name.startswith(f"{PYTHON}:")


def is_missing(name: str) -> bool:
    return is_lent(name) and name not in _lent


@contextlib.contextmanager
def lending(objects: Mapping[str, Any]) -> Iterator[None]:
    before = dict(_lent)
    _lent.update(objects)
    try:
        yield
    finally:
        _lent.clear()
        _lent.update(before)


def find(flag: str, name: str) -> Any:
    """What `module:attribute`, the value of a flag, stands for. None if the module lacks it."""
    if isinstance(_lent.get(name), _Pickled):
        _lent[name] = pickle.loads(_lent[name])
    if name in _lent:
        return _lent[name]
    module, _, attribute = name.partition(":")
    if module == PYTHON:
        raise UserError(
            f"--{flag}={name!r} was a Python object, which no run stores; pass it again, as in "
            f"tf_curiosity.resume(run, {flag}=...). export and evaluate take it too."
        )
    found = getattr(import_named(module, f"--{flag}={name!r}"), attribute, None)
    if found is None and module == "__main__":
        raise UserError(
            f"--{flag}={name!r} is at the top level of no script that runs now; in the run's "
            "flags.cfg, replace __main__ with a module that has it."
        )
    return found


def pickled(names: Iterable[str]) -> bytes:
    """Those of the names' objects that a child, which does not run the script, cannot import."""
    of_script = {f"__main__:{name}": x for name, x in vars(sys.modules["__main__"]).items()}
    known, handed = of_script | _lent, {}
    for name in known.keys() & set(names):
        try:
            if hasattr(known[name], "trainable_weights") and not isinstance(known[name], type):
                raise TypeError("each would need an instance of its own")
            is_pickled = isinstance(known[name], _Pickled)
            handed[name] = bytes(known[name]) if is_pickled else cloudpickle.dumps(known[name])
        except (TypeError, pickle.PicklingError) as error:
            raise UserError(
                f"{name} cannot be handed to other processes ({error}); give a class, a partial or "
                "a function that makes it."
            ) from error
    return pickle.dumps(handed)


def adopt(objects: bytes) -> None:
    """In a child, what its parent has just `pickled`."""
    _lent.update({name: _Pickled(each) for name, each in pickle.loads(objects).items()})
