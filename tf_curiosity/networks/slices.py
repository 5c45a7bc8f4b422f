"""Running a function on a batch in slices, several at a time, inside one graph.

On a CPU a slice fits the cache and has a core to itself, and memory does not grow with the
batch. Results are joined in a fixed order, so they do not depend on the number of cores.
A batch is any nest of tensors with the same first axis, of known size.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import tensorflow as tf

from tf_curiosity.machine import usable_cores

Batch = TypeVar("Batch")

_CPU_SAMPLES = 128
_GPU_SAMPLES = 8192


def slice_size(rows: int, samples_per_row: int) -> int:
    """The most rows that fit the device and cut `rows` into equal slices."""
    samples = _GPU_SAMPLES if tf.config.list_logical_devices("GPU") else _CPU_SAMPLES
    limit = max(samples // samples_per_row, 1)
    return next(size for size in range(limit, 0, -1) if rows % size == 0)


def take_rows(batch: Batch, start: int | tf.Tensor, size: int) -> Batch:
    return tf.nest.map_structure(
        lambda x: tf.ensure_shape(x[start : start + size], (size, *x.shape[1:])), batch
    )


def merge_axes(x: tf.Tensor) -> tf.Tensor:
    """[A, B, ...] to [A·B, ...]."""
    return tf.reshape(x, (-1, *x.shape[2:]))


def accumulate_slices(
    function: Callable[[Batch], tuple[Any, Any]], batch: Batch, size: int
) -> tuple[Any, Any]:
    """`function(batch)`, where it returns a nest of means over the rows and a nest of rows."""
    count = tf.nest.flatten(batch)[0].shape[0] // size
    if count == 1:
        return function(batch)

    def add_slice(index: tf.Tensor, sums: Any, rows: Any) -> tuple[tf.Tensor, Any, Any]:
        slice_means, slice_rows = traced(take_rows(batch, index * size, size))
        sums = tf.nest.map_structure(tf.add, sums, slice_means)
        rows = tf.nest.map_structure(lambda array, x: array.write(index, x), rows, slice_rows)
        return index + 1, sums, rows

    traced = tf.function(function, autograph=False)
    means, rows = traced.get_concrete_function(take_rows(batch, 0, size)).structured_outputs
    sums = tf.nest.map_structure(lambda x: tf.zeros(x.shape, x.dtype), means)
    rows = tf.nest.map_structure(
        lambda x: tf.TensorArray(x.dtype, count, element_shape=x.shape), rows
    )
    _, sums, rows = tf.while_loop(
        lambda index, *_: index < count,
        add_slice,
        (0, sums, rows),
        parallel_iterations=usable_cores(),
    )
    means = tf.nest.map_structure(lambda total: total / count, sums)
    return means, tf.nest.map_structure(lambda array: merge_axes(array.stack()), rows)


def map_slices(function: Callable[[Batch], Any], batch: Batch, size: int) -> Any:
    """`function(batch)`, where it treats each row on its own."""
    return accumulate_slices(lambda part: ((), function(part)), batch, size)[1]
