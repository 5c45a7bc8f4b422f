"""Named tensors, and the step between sequences and flat batches."""

from typing import Any

import numpy as np
import tensorflow as tf

Tensors = dict[str, tf.Tensor]


def merge_axes(x: Any) -> Any:
    """[A, B, ...] to [A·B, ...]. An array stays one."""
    return (np.reshape if isinstance(x, np.ndarray) else tf.reshape)(x, (-1, *x.shape[2:]))


def by_step(rows: tf.Tensor, steps: int) -> tf.Tensor:
    """[E·T, ...] to [E, T, ...]."""
    return tf.reshape(rows, (-1, steps, *rows.shape[1:]))


def time_first(x: Any) -> Any:
    """[E, T, ...] to [T, E, ...], or back. An array stays one."""
    order = 1, 0, *range(2, len(x.shape))
    return (np.transpose if isinstance(x, np.ndarray) else tf.transpose)(x, order)
