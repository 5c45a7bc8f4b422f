"""Running a function on only those rows of a batch that need it.

On a GPU it runs on all of them, as XLA needs sizes that it knows in advance.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.process.machine import on_gpu_path

# oneDNN compiles and keeps kernels for every batch size that it meets, so let it meet few.
_BATCH_MULTIPLE = 8


def draw_mask(rng: np.random.Generator, shape: tuple[int, ...], proportion: float) -> np.ndarray:
    return (rng.random(shape, np.float32) < proportion).astype(np.float32)


def draw_weights(rng: np.random.Generator, shape: tuple[int, ...], proportion: float) -> np.ndarray:
    """The `averaging_weights` of a new mask, on the host."""
    mask = draw_mask(rng, shape, proportion)
    return mask * np.float32(mask.size) / max(mask.sum(), 1)


def averaging_weights(mask: tf.Tensor) -> tf.Tensor:
    """They turn a mean over all elements into the mean over the mask's, or 0 if it is empty."""
    return mask * _size(mask) / tf.maximum(tf.reduce_sum(mask), 1)


def weighted_mean(function: Callable[..., tf.Tensor], weights: tf.Tensor, *rows: Any) -> tf.Tensor:
    """The mean of `weights` [N] times `function(*rows)`, which is spared most weightless rows."""
    if on_gpu_path():
        return tf.reduce_mean(weights * function(*rows))
    kept = _nonzero_padded(weights)
    return tf.reduce_sum(tf.gather(weights, kept) * function(*_take(rows, kept))) / _size(weights)


def where_needed(function: Callable[..., tf.Tensor], needed: tf.Tensor, *rows: Any) -> tf.Tensor:
    """`function(*rows)` [N] where `needed` is 1, and 0 where it is 0."""
    if on_gpu_path():
        return needed * function(*rows)
    kept = _nonzero_padded(needed)
    return needed * tf.scatter_nd(kept[:, None], function(*_take(rows, kept)), tf.shape(needed))


def route(functions: Sequence[Callable[..., Any]], choices: tf.Tensor, *rows: Any) -> Any:
    """For each row, what the function that it chooses gives. Unchosen functions do not run."""
    if on_gpu_path():
        return run_all_and_pick(functions, choices, *rows)
    places = tf.dynamic_partition(tf.range(tf.size(choices)), choices, len(functions))
    parts = [
        _unless_empty(function, _take(rows, its_places))
        for function, its_places in zip(functions, places, strict=True)
    ]
    return tf.nest.map_structure(lambda *pieces: tf.dynamic_stitch(places, pieces), *parts)


def run_all_and_pick(
    functions: Sequence[Callable[..., Any]], choices: tf.Tensor, *rows: Any
) -> Any:
    """What `route` gives, with more work but no branch."""
    return tf.nest.map_structure(
        lambda *each: tf.gather(tf.stack(each, axis=1), choices, batch_dims=1),
        *(function(*rows) for function in functions),
    )


def _unless_empty(function: Callable[..., Any], rows: Sequence[Any]) -> Any:
    specs = tf.nest.map_structure(lambda x: tf.TensorSpec((None, *x.shape[1:]), x.dtype), rows)
    traced = tf.function(lambda *given: function(*given), autograph=False)
    concrete = traced.get_concrete_function(*specs)

    def nothing() -> Any:
        outputs = concrete.structured_outputs
        return tf.nest.map_structure(lambda x: tf.zeros((0, *x.shape[1:]), x.dtype), outputs)

    return tf.cond(tf.shape(rows[0])[0] > 0, lambda: concrete(*rows), nothing)


def _take(rows: Any, indices: tf.Tensor) -> Any:
    # Along any other axis than the first, a gather's gradient is a plain tensor.
    return tf.nest.map_structure(
        lambda x: tf.squeeze(tf.gather(tf.expand_dims(x, 0), indices, axis=1), 0), rows
    )


def _nonzero_padded(weights: tf.Tensor) -> tf.Tensor:
    """Indices of the positive weights, and of enough zero ones to fill a round batch."""
    count = tf.maximum(tf.math.count_nonzero(weights, dtype=tf.int32), 1)
    padded = tf.minimum(count + -count % _BATCH_MULTIPLE, tf.size(weights))
    return tf.math.top_k(weights, padded).indices


def _size(tensor: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.size(tensor), tf.float32)
