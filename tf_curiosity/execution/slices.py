"""Running a function on a batch in slices, several at a time, inside one graph.

On a CPU a slice fits the cache and has a core to itself, and memory does not grow with the
batch. Results are joined in a fixed order, so they do not depend on the number of cores.
A batch is any nest of tensors with the same first axis, of known size.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import tensorflow as tf

from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.process.machine import on_gpu_path, usable_cores

Batch = TypeVar("Batch")

_CPU_SAMPLES = 128
_GPU_SAMPLES = 8192
_ATARI_OBSERVATION = 84 * 84 * 4


def slice_size(rows: int, samples_per_row: float) -> int:
    """The most rows that fit the device and cut `rows` into equal slices."""
    samples = _GPU_SAMPLES if on_gpu_path() else _CPU_SAMPLES
    return largest_divisor(rows, at_most=max(int(samples / samples_per_row), 1))


def largest_divisor(number: int, at_most: int) -> int:
    return next(each for each in range(min(at_most, number), 0, -1) if number % each == 0)


def sample_weight(observation_shape: Sequence[int]) -> float:
    """How many samples an observation counts as. For small ones the hidden layers decide."""
    return max(math.prod(observation_shape) / _ATARI_OBSERVATION, 1 / 16)


def rollout_slice_size(rollout: Rollout, samples_per_step: float = 1.0) -> int:
    steps = max(math.ceil(rollout.steps * samples_per_step), 1)
    envs, _, *observation_shape = rollout.observations.shape
    return slice_size(envs, steps * sample_weight(observation_shape))


def map_slices(function: Callable[[Batch], Any], batch: Batch, size: int) -> Any:
    """`function(batch)`, where it treats each row on its own."""
    return _accumulate(lambda part: ((), function(part)), batch, size)[1]


def map_rollout(
    function: Callable[[Rollout], Any], rollout: Rollout, samples_per_step: float = 1.0
) -> Any:
    return map_slices(function, rollout, rollout_slice_size(rollout, samples_per_step))


def gradients_in_slices(
    loss: Callable[[Batch], tuple[tf.Tensor, Any]],
    variables: list[tf.Variable],
    batch: Batch,
    size: int,
    wanted: tf.Tensor | None = None,
) -> tuple[list[tf.Tensor], tf.Tensor, Any]:
    """The gradients of a mean over the rows, followed by what `loss(batch)` returns.

    That is the mean, and any nest of tensors by row. A slice with no `wanted` row is skipped on a
    CPU, so its loss must be zero.
    """

    def differentiate(part: Batch) -> tuple[Any, Any]:
        with tf.GradientTape() as tape:
            mean, rows = loss(part)
        # Zeros, not None, for what a batch leaves out: Adam's momentum still moves it.
        gradients = tape.gradient(mean, variables, unconnected_gradients="zero")
        return (list(map(tf.convert_to_tensor, gradients)), mean), rows

    (gradients, mean), rows = _accumulate(differentiate, batch, size, wanted)
    return gradients, mean, rows


def _accumulate(
    function: Callable[[Batch], tuple[Any, Any]],
    batch: Batch,
    size: int,
    wanted: tf.Tensor | None = None,
) -> tuple[Any, Any]:
    """`function(batch)`, where it returns a nest of means over the rows and a nest of rows."""
    count = tf.nest.flatten(batch)[0].shape[0] // size
    if wanted is not None and not on_gpu_path():  # XLA needs sizes that it knows in advance.
        indices = tf.where(tf.reduce_any(tf.reshape(wanted, (count, size)), axis=1))
        indices = tf.cast(indices[:, 0], tf.int32)
    elif count > 1:
        indices = tf.range(count)
    else:
        return function(batch)

    specs = tf.nest.map_structure(lambda x: tf.TensorSpec((size, *x.shape[1:]), x.dtype), batch)
    # XLA knows the shape of a row, but not that of a range whose bounds vary.
    slices = tf.nest.map_structure(lambda x: tf.reshape(x, (count, size, *x.shape[1:])), batch)

    def add_slice(done: tf.Tensor, sums: Any, rows: Any) -> tuple[tf.Tensor, Any, Any]:
        index = indices[done]
        slice_means, slice_rows = traced(tf.nest.map_structure(lambda x: x[index], slices))
        sums = tf.nest.map_structure(tf.add, sums, slice_means)
        rows = tf.nest.map_structure(lambda array, x: array.write(index, x), rows, slice_rows)
        return done + 1, sums, rows

    traced = tf.function(function, autograph=False).get_concrete_function(specs)
    means, rows = traced.structured_outputs
    sums = tf.nest.map_structure(lambda x: tf.zeros(x.shape, x.dtype), means)
    rows = tf.nest.map_structure(
        lambda x: tf.TensorArray(x.dtype, count, element_shape=x.shape), rows
    )
    _, sums, rows = tf.while_loop(
        lambda done, *_: done < tf.size(indices),
        add_slice,
        (0, sums, rows),
        parallel_iterations=usable_cores(),
    )
    means = tf.nest.map_structure(lambda total: total / count, sums)
    return means, tf.nest.map_structure(
        lambda array: tf.reshape(array.stack(), (count * size, *array.element_shape[1:])), rows
    )
