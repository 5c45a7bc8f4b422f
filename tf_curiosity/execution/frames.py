"""Stacking frames where the networks are, so that each crosses to a GPU alone, and once."""

import numpy as np
import tensorflow as tf

from tf_curiosity.execution.buffers import as_tensor


class DevicePictures:
    """What some environments observe, step by step. With `stacked`, newest frames come last."""

    def __init__(self, stacked: bool) -> None:
        self._stacked = stacked
        self._steps: list[tf.Tensor] = []

    def add(self, observations: np.ndarray, news: np.ndarray) -> tf.Tensor:
        """The next step's. Where one is `new`, it does not go on from the stack before."""
        if self._stacked and self._steps:
            pictures = _moved_on(self._steps[-1], as_tensor(observations[..., -1:].copy()))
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


@tf.function(jit_compile=True, autograph=False)
def _moved_on(stacks: tf.Tensor, frames: tf.Tensor) -> tf.Tensor:
    return tf.concat([stacks[..., 1:], frames], axis=-1)


@tf.function(jit_compile=True, autograph=False)
def _replaced(stacks: tf.Tensor, row: tf.Tensor, stack: tf.Tensor) -> tf.Tensor:
    return tf.tensor_scatter_nd_update(stacks, row[None, None], stack[None])


@tf.function(jit_compile=True, autograph=False)
def overlapping_stacks(frames: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """From [N, depth + 1, H, W] to two [N, H, W, depth]: all but the last, all but the first."""
    return tf.transpose(frames[:, :-1], [0, 2, 3, 1]), tf.transpose(frames[:, 1:], [0, 2, 3, 1])
