"""What the learners on shuffled steps share."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.errors import RunError
from tf_curiosity.execution.compiling import take_rows
from tf_curiosity.execution.slices import gradients_in_slices, sample_weight, slice_size
from tf_curiosity.networks.tensors import Tensors

_BATCH_WEIGHT = 2  # A minibatch of pictures may be small, and still has to be shared between cores.


def clipped_surrogate(ratio: tf.Tensor, advantages: tf.Tensor, clip: Any) -> tf.Tensor:
    """PPO's objective."""
    return tf.minimum(ratio * advantages, tf.clip_by_value(ratio, 1 - clip, 1 + clip) * advantages)


def over_minibatches(
    step: Callable[[Tensors], Tensors], batch: Tensors, order: tf.Tensor, size: int
) -> Tensors:
    """A step on each `size` rows in that order, and on any remainder. Stacks their scalars."""

    def run(rows: tf.Tensor) -> Tensors:
        return step(take_rows(batch, rows))

    whole, parts = order.shape[0] // size * size, []
    if whole:
        traced = tf.function(run, autograph=False).get_concrete_function(order[:size])
        kinds = dict.fromkeys(traced.structured_outputs, tf.float32)
        rows = tf.reshape(order[:whole], (-1, size))
        parts.append(tf.map_fn(traced, rows, fn_output_signature=kinds, parallel_iterations=1))
    if whole < order.shape[0]:
        parts.append({name: each[None] for name, each in run(order[whole:]).items()})
    return {name: tf.concat([part[name] for part in parts], axis=0) for name in parts[0]}


def mean_gradients(
    terms: Callable[[Tensors], Tensors],
    variables: Sequence[tf.Variable],
    minibatch: Tensors,
    sliced: bool = True,
) -> tuple[list[tf.Tensor], Tensors]:
    """`terms` gives values by row, among them the `loss`. Gives its gradient, and the means."""

    def loss(part: Tensors) -> tuple[tf.Tensor, Tensors]:
        by_row = terms(part)
        return tf.reduce_mean(by_row.pop("loss")), by_row

    rows, *shape = minibatch["observations"].shape
    size = slice_size(rows, _BATCH_WEIGHT * sample_weight(shape)) if len(shape) > 1 else rows
    # Rather all of a prime number of rows than one by one.
    size = size if sliced and size > 1 else rows
    gradients, _, by_row = gradients_in_slices(loss, list(variables), minibatch, size)
    return gradients, {name: tf.reduce_mean(each) for name, each in by_row.items()}


def finite_arrays(scalars: Tensors) -> dict[str, np.ndarray]:
    arrays = {name: each.numpy() for name, each in scalars.items()}
    if broken := [name for name, each in arrays.items() if not math.isfinite(each.sum())]:
        raise RunError(
            f"the loss is no longer finite ({', '.join(broken)}), as happens with too large an "
            "--lr or reward, or any bonus that is not finite"
        )
    return arrays
