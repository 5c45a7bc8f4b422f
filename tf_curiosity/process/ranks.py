"""The processes that train one agent together, as MPI's ranks do in the originals.

Every rank must make the same calls here, in the same order.
"""

import contextlib
from collections.abc import Iterator
from typing import Any, TypeVar

T = TypeVar("T")


class Ranks:
    """A process on its own. `training/distributed/joined.py` has the form for several."""

    index, count = 0, 1

    @property
    def is_chief(self) -> bool:
        return self.index == 0

    def gather(self, value: Any) -> list[Any]:
        """Each rank's value, which is anything that a checkpoint can hold."""
        return [value]

    def from_chief(self, value: T) -> T:
        return self.gather(value if self.is_chief else None)[0]

    def average(self, tensors: list[Any]) -> list[Any]:
        """Inside a graph, but not under XLA."""
        return tensors


_current = Ranks()


def ranks() -> Ranks:
    return _current


@contextlib.contextmanager
def among(joined: Ranks) -> Iterator[None]:
    global _current  # TensorFlow too has one cluster for the whole process.
    before, _current = _current, joined
    try:
        yield
    finally:
        _current = before
