"""Python's and NumPy's global generators, as each copy of a task has them to itself."""

import random

import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator


class GlobalGenerators:
    """In force within `with`. Many tasks draw from the globals, and ignore the seed of `reset`.

    NumPy makes normals in pairs, and a spare one is dropped, as keeping it is slow.
    """

    def __init__(self, seed: int) -> None:
        self._callers_python = random.getstate()
        self._numpy = np.random.MT19937(0)
        self.seed(seed)
        self.close()

    def seed(self, seed: int) -> None:
        callers = get_bit_generator()
        set_bit_generator(self._numpy)
        np.random.seed(seed % 2**32)
        set_bit_generator(callers)
        random.seed(seed)
        self._python = self._untouched = random.getstate()
        self._first_draw: float | None = None  # of Python's, while the task leaves that alone

    def close(self) -> None:
        """Give the caller its own Python generator back. After each step, that would be slow."""
        random.setstate(self._callers_python)

    def __enter__(self) -> None:
        self._callers_numpy = get_bit_generator()
        set_bit_generator(self._numpy)
        random.setstate(self._python)

    def __exit__(self, *exception: object) -> None:
        set_bit_generator(self._callers_numpy)
        # Reading the state takes longer than a small task's step. A draw tells if it has moved.
        if self._first_draw is None or random.random() != self._first_draw:
            self._python = random.getstate()
            self._first_draw = random.random() if self._python == self._untouched else None
