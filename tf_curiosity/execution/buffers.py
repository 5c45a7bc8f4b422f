"""Large arrays that NumPy and TensorFlow share, where a conversion would copy them."""

import math
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import numpy.typing as npt
import tensorflow as tf

from tf_curiosity.process.machine import on_gpu_path

_ALIGNMENT = 64  # bytes; TensorFlow's kernels require it


def shareable_empty(shape: tuple[int, ...], dtype: npt.DTypeLike) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    return memory[start : start + size].view(dtype).reshape(shape)


def share(array: np.ndarray) -> tf.Tensor:
    """A tensor on the CPU that shows every later change to an array from `shareable_empty`."""
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())


def as_tensor(array: Any) -> tf.Tensor:
    """A tensor for an array that will not change again. On a GPU it is copied there, once."""
    if on_gpu_path():
        return tf.identity(array)
    shareable = array.flags.c_contiguous and array.flags.writeable and array.size
    aligned = array.ctypes.data % _ALIGNMENT == 0
    if shareable and aligned:
        return share(array)
    return tf.convert_to_tensor(array)


def on_the_host() -> AbstractContextManager[None]:
    """For ops on shared arrays, which a GPU would copy whole."""
    return tf.device("CPU:0" if on_gpu_path() else "")
