"""Named tensors, and the step between sequences and flat batches."""

import tensorflow as tf

Tensors = dict[str, tf.Tensor]


def merge_axes(x: tf.Tensor) -> tf.Tensor:
    """[A, B, ...] to [A·B, ...]."""
    return tf.reshape(x, (-1, *x.shape[2:]))


def by_step(rows: tf.Tensor, steps: int) -> tf.Tensor:
    """[E·T, ...] to [E, T, ...]."""
    return tf.reshape(rows, (-1, steps, *rows.shape[1:]))
