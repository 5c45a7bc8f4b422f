"""Pickles and joblib files, read as data. No name in a file is ever imported or called."""

import math
import pickle
import re
from collections.abc import Callable
from typing import IO, Any, ClassVar

import numpy as np


class UnreadFormError(Exception):
    """A file holds something that is not read, and is not damaged. The message says what."""


class Inert:
    """Stands for whatever a pickle names, and for whatever a call of that would make."""

    def __init__(self, name: str, arguments: tuple[Any, ...] = ()) -> None:
        self.name, self.arguments = name, arguments  # without its module
        self.state: Any = None
        self.array: np.ndarray | None = None  # if that is what it turned out to be

    def __call__(self, *arguments: Any) -> "Inert":
        return Inert(self.name, arguments)

    def _drop(self, *items: Any) -> None:
        """It may stand for a container."""

    __setitem__ = append = extend = add = _drop


def attributes(value: Any) -> dict[str, Any]:
    """Those of a pickled object, without leading underscores."""
    state = value.state if isinstance(value, Inert) else None
    return {name.lstrip("_"): each for name, each in state.items()} if type(state) is dict else {}


def follow(value: Any, *names: str) -> Any:
    """None where the way ends."""
    for name in names:
        value = attributes(value).get(name)
    return value


def as_array(value: Any) -> np.ndarray:
    """Anything but numbers is refused later, by its name."""
    return np.asarray(value if isinstance(value, np.ndarray | int | float) else None)


def _dtype(pickled: Inert) -> np.dtype[Any] | None:
    """None unless it is of plain numbers."""
    code = pickled.arguments[0]
    return (
        np.dtype(code).newbyteorder(pickled.state[1]) if re.fullmatch(r"[biuf]\d", code) else None
    )


def _array(data: Any, dtype: Inert, shape: tuple[int, ...] = (), order: Any = "C") -> Any:
    if (numbers := _dtype(dtype)) is None:
        return Inert("ndarray")
    return np.frombuffer(_bytes(data), numbers).reshape(shape, order=order)


def _bytes(data: Any, encoding: str = "") -> bytes:
    """Python 2, and protocol 2, keep bytes as Latin-1 text."""
    return data.encode("latin1") if isinstance(data, str) else data


def _scalar(dtype: Inert, data: Any) -> Any:
    return _array(data, dtype).item() if _dtype(dtype) else Inert("scalar")


# The only names that do anything, and each is a function of this module or a plain dict.
_ALLOWED: dict[str, Callable[..., Any]] = {
    "collections.OrderedDict": lambda pairs=(): dict(pairs),
    "_codecs.encode": _bytes,
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": _array,
}


class _Memo(dict[int, Any]):
    def __getitem__(self, index: int) -> Any:
        value = super().__getitem__(index)
        return value.array if isinstance(value, Inert) and value.array is not None else value


class Unpickler(pickle._Unpickler):
    """The one in Python, as joblib puts raw bytes between a pickle's instructions."""

    stack: list[Any]
    read: Callable[[int], bytes]

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin1")
        self.memo = _Memo()
        self.objects: list[Inert] = []  # all that got a state

    def find_class(self, module: str, name: str) -> Any:
        return _ALLOWED.get(f"{module}.{name}".replace("numpy._core", "numpy.core"), Inert(name))

    def persistent_load(self, identifier: Any) -> Inert:
        return Inert("persistent", identifier)

    def _build(self) -> None:
        state, target = self.stack.pop(), self.stack[-1]
        if not isinstance(target, Inert):
            return
        target.state = state
        self.objects.append(target)
        if target.name == "_reconstruct":
            *_, shape, dtype, fortran, data = state
            self.stack[-1] = target.array = _array(data, dtype, shape, "F" if fortran else "C")
        elif target.name == "NumpyArrayWrapper":
            self.stack[-1] = target.array = self._joblib_array(**state)

    def _joblib_array(
        self,
        shape: tuple[int, ...],
        order: str,
        dtype: Inert,
        numpy_array_alignment_bytes: int | None = None,
        **_: Any,
    ) -> Any:
        if (numbers := _dtype(dtype)) is None:
            raise UnreadFormError("an array that is not of numbers")
        if numpy_array_alignment_bytes:
            self.read(self.read(1)[0])
        return _array(self.read(math.prod(shape) * numbers.itemsize), dtype, shape, order)

    def _new_with_keywords(self) -> None:
        self.stack.pop()
        self.dispatch[pickle.REDUCE[0]](self)

    _inherited: ClassVar[Any] = pickle._Unpickler.dispatch
    dispatch: ClassVar[Any] = _inherited | {
        pickle.BUILD[0]: _build,
        pickle.NEWOBJ[0]: _inherited[pickle.REDUCE[0]],
        pickle.NEWOBJ_EX[0]: _new_with_keywords,
        # The usual way fills as much memory as the file declares.
        pickle.BYTEARRAY8[0]: _inherited[pickle.BINBYTES8[0]],
    }
