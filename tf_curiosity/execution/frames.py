"""Stacking frames where the networks are, so that each crosses to a GPU alone, and once."""

import functools
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import tensorflow as tf

from tf_curiosity.execution.buffers import as_tensor, share, shareable_empty


class DevicePictures:
    """What some environments observe, step by step. With `stacked`, newest frames come last."""

    def __init__(self, stacked: bool) -> None:
        self._stacked = stacked
        self._steps: list[tf.Tensor] = []

    def add(self, observations: np.ndarray, news: np.ndarray) -> tf.Tensor:
        """The next step's. Where one is `new`, it does not go on from the stack before."""
        if self._stacked and self._steps:
            (pictures,) = _moving_on(observations.shape)(
                self._steps[-1], _newest_frames(observations)
            )
            for row in np.flatnonzero(news):
                pictures = _replaced(pictures, tf.constant(row), as_tensor(observations[row]))
        else:
            pictures = as_tensor(observations)
        self._steps.append(pictures)
        return pictures

    def take(self) -> tf.Tensor:
        """All steps since the last call, as [environments, steps, ...]."""
        steps, self._steps = self._steps, []
        rows, *shape = steps[0].shape
        # A GPU has no kernel that stacks bytes.
        return tf.reshape(tf.concat(steps, axis=1), (rows, len(steps), *shape))


def _newest_frames(stacks: np.ndarray) -> tf.Tensor:
    """NumPy would take several times as long."""
    *sides, depth = stacks.shape
    frames = shareable_empty((*sides, 1), stacks.dtype)
    rows = stacks.reshape(len(stacks), -1, depth)
    cv2.extractChannel(rows, depth - 1, frames.reshape(len(stacks), -1))
    return share(frames)


@functools.cache
def _moving_on(shape: tuple[int, ...]) -> Callable[..., Sequence[tf.Tensor]]:
    """From stacks and frames to the next stacks. It skips the slow binding of arguments."""

    @tf.function(jit_compile=True, autograph=False)
    def move_on(stacks: tf.Tensor, frames: tf.Tensor) -> tf.Tensor:
        return tf.concat([stacks[..., 1:], frames], axis=-1)

    specs = tf.TensorSpec(shape, tf.uint8), tf.TensorSpec((*shape[:-1], 1), tf.uint8)
    return move_on.get_concrete_function(*specs).inference_fn.call_flat


@tf.function(jit_compile=True, autograph=False)
def _replaced(stacks: tf.Tensor, row: tf.Tensor, stack: tf.Tensor) -> tf.Tensor:
    return tf.tensor_scatter_nd_update(stacks, row[None, None], stack[None])


@tf.function(jit_compile=True, autograph=False)
def overlapping_stacks(frames: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """From [N, depth + 1, H, W] to two [N, H, W, depth]: all but the last, all but the first."""
    return tf.transpose(frames[:, :-1], [0, 2, 3, 1]), tf.transpose(frames[:, 1:], [0, 2, 3, 1])
