"""garage's batch of N episodes, padded with zeros to T steps, without the work on the padding.

All padded cells hold the same input. So each array by step is kept as a table [1 + steps, ...]
whose row 0 stands for the padding, and a grid of `cells` [N, T] gives each cell's row.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.experience.episodes import Path, end_to_end
from tf_curiosity.maths.discounting import discounted_sums
from tf_curiosity.process.machine import on_gpu_path


def cells_of(paths: Sequence[Path], horizon: int) -> np.ndarray:
    valid = np.arange(horizon) < np.array([len(path["rewards"]) for path in paths])[:, None]
    return (valid * np.cumsum(valid).reshape(valid.shape)).astype(np.int32)


def table(by_step: np.ndarray) -> np.ndarray:
    return np.concatenate([np.zeros_like(by_step[:1]), by_step])


def tables_of(paths: Sequence[Path], *names: str) -> dict[str, Any]:
    return {name: table(end_to_end(paths, name)) for name in names}


class Minibatch:
    """Some episodes' cells, with tables of only their own steps, inside a graph."""

    def __init__(self, cells: tf.Tensor, tables: dict[str, Any]) -> None:
        self._places = tf.where(tf.reshape(cells, [-1]) > 0)[:, 0]
        rows = tf.concat([[0], self.real(cells)], axis=0)
        self.tables = tf.nest.map_structure(lambda each: tf.gather(each, rows), tables)
        self.is_real = tf.cast(rows > 0, tf.float32)  # by row
        valid = tf.cast(cells > 0, tf.int32)
        self.cells = valid * tf.reshape(tf.cumsum(tf.reshape(valid, [-1])), tf.shape(cells))

    def spread(self, by_row: tf.Tensor) -> tf.Tensor:
        """From a table to a grid [N, T, ...]."""
        return tf.gather(by_row, self.cells)

    def real(self, grid: tf.Tensor) -> tf.Tensor:
        """From a grid [N, T] to its real steps, which are a table's rows from 1 on."""
        return tf.gather(tf.reshape(grid, [-1]), self._places)

    def mean_of_cells(self, by_row: tf.Tensor) -> tf.Tensor:
        """Over the padding too."""
        cells = tf.cast(tf.size(self.cells), tf.float32)
        padded = cells - tf.reduce_sum(self.is_real)
        return tf.reduce_sum(by_row * (self.is_real + padded * (1 - self.is_real))) / cells


def discounted(grid: tf.Tensor, discount: float) -> tf.Tensor:
    """`discounted_sums` in a graph. TensorFlow has no linear filter, and its scan is far slower."""
    if on_gpu_path():  # With no call to the host: each pass doubles the steps that a sum spans.
        for span in (2**power for power in range((grid.shape[1] - 1).bit_length())):
            grid += discount**span * tf.pad(grid[:, span:], [(0, 0), (0, span)])
        return grid

    def sums(x: tf.Tensor) -> tf.Tensor:
        result = tf.numpy_function(lambda x: discounted_sums(x, discount), [x], x.dtype, False)
        return tf.ensure_shape(result, grid.shape)

    @tf.custom_gradient
    def differentiable(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        return sums(x), lambda upstream: tf.reverse(sums(tf.reverse(upstream, [1])), [1])

    return differentiable(grid)
