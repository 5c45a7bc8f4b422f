"""The whole numbers by which states are told apart and counted."""

import hashlib
from typing import Any

import numpy as np


def key_of(state: Any) -> int:
    """64 bits for a number, a text, an array or a tuple of numbers, the same in every process."""
    if type(state) is int and abs(state) < 2**63:
        return state
    if (array := np.asarray(state)).dtype == object:
        raise TypeError("`state_key` must give a number, a text, an array or a tuple of numbers")
    return int.from_bytes(hashlib.blake2b(array.tobytes(), digest_size=8).digest(), signed=True)
