"""Differentiating a loss on a rollout, a few environments at a time."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.execution.slices import gradients_in_slices, largest_divisor, rollout_slice_size
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks.tensors import merge_axes
from tf_curiosity.process.machine import on_gpu_path


class Loss(NamedTuple):
    value: tf.Tensor
    gradients: list[tuple[tf.Variable, tf.Tensor]]  # Those of one variable add up.
    by_step: Any = ()  # any nest of terms [E, T]


def differentiate(
    loss: Callable[..., Any],
    model: keras.Layer,
    minibatch: Rollout,
    samples_per_step: float = 1.0,
    weights: tf.Tensor | None = None,
) -> Loss:
    """`loss(rollout)` gives a mean over the steps, or that and terms by step. It trains `model`.

    `samples_per_step` sizes the slices, and is below 1 if it computes on only some steps. Any
    `weights` [E, T, ...] are its second argument, and environments with all 0 may be skipped.
    """

    def with_terms(arguments: tuple[Any, ...]) -> tuple[tf.Tensor, Any]:
        result = loss(*arguments)
        return result if isinstance(result, tuple) else (result, ())

    arguments: tuple[Any, ...] = (minibatch,)
    wanted = None
    if weights is not None:
        arguments = minibatch, weights
        wanted = tf.reduce_any(tf.reshape(weights > 0, (weights.shape[0], -1)), axis=1)
    variables = [variable.value for variable in model.trainable_variables]
    size = rollout_slice_size(minibatch, samples_per_step)
    gradients, value, by_step = gradients_in_slices(with_terms, variables, arguments, size, wanted)
    return Loss(value, list(zip(variables, gradients, strict=True)), by_step)


def in_segments(rollout: Rollout, most_steps: int) -> Rollout:
    """Each environment's steps as several shorter rollouts, for a loss that has no memory.

    The cores can then share a single environment's steps. A GPU has no need of it.
    """
    steps = rollout.steps
    length = largest_divisor(steps, at_most=most_steps)
    if on_gpu_path() or length == steps or 2 * length < most_steps:
        return rollout

    def cut(sequences: tf.Tensor) -> tf.Tensor:
        overlap = sequences.shape[1] - steps  # 1 if it goes on to the last observation
        times = np.arange(0, steps, length)[:, None] + np.arange(length + overlap)
        return merge_axes(tf.gather(sequences, times, axis=1))

    return tf.nest.map_structure(cut, rollout._replace(initial_state=()))


def total(losses: Sequence[Loss]) -> Loss:
    """Of one or more losses whose terms by step are alike."""
    value, by_step = tf.nest.map_structure(
        lambda *terms: tf.add_n(terms), *((loss.value, loss.by_step) for loss in losses)
    )
    return Loss(value, [pair for loss in losses for pair in loss.gradients], by_step)


def gradients_of(variables: Sequence[tf.Variable], losses: Iterable[Loss]) -> list[tf.Tensor]:
    """Of the losses' sum. Two may share a trunk."""
    parts: dict[int, list[tf.Tensor]] = {id(variable): [] for variable in variables}
    for loss in losses:
        for variable, gradient in loss.gradients:
            parts[id(variable)].append(gradient)
    return list(map(tf.add_n, parts.values()))
