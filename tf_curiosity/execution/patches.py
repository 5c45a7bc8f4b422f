"""Convolving only the patches of a picture that differ from those of the picture before it.

Most of a game's screen stands still. In Montezuma's Revenge an eighth of the first layer's patches
change from one step to the next, and a third of the second's. The result is the plain
convolutions', up to rounding, for any pictures in any order.

A layer's output is a table with a row for each patch that changed. Every place of every picture
points to its row, and the next layer gathers its own patches through those pointers.
"""

import functools
import math
from collections.abc import Callable, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view

from tf_curiosity.networks.convolution import Conv2D, margins, padded

_LEAST_ROWS = 256
_ELEMENTWISE = (
    *map(keras.activations.get, ("linear", "relu", "leaky_relu", "elu", "tanh", "sigmoid")),
    *(tf.nn.relu, tf.nn.leaky_relu, tf.nn.elu, tf.nn.tanh, tf.nn.sigmoid),
)


class _Window(NamedTuple):
    size: int
    stride: int
    is_padded: bool


def suits_patches(layer: keras.Layer) -> bool:
    """A table's rows have no neighbours, so the activation must treat each number alone."""
    if not isinstance(layer, Conv2D):
        return False
    is_square = len(set(layer.kernel_size)) == len(set(layer.strides)) == 1
    return is_square and layer.activation in _ELEMENTWISE


def convolve_changes(
    layers: Sequence[Conv2D], pictures: tf.Tensor, scale: float, dtype: tf.DType = tf.float32
) -> tf.Tensor:
    """The layers' output for `scale` × pictures [N, H, W, C], which get no gradient.

    Windows and strides are square. Products are `dtype`.
    """
    if _is_padded(layers[0]):
        pictures = padded(pictures, layers[0].kernel_size, layers[0].strides)
    _, height, width, channels = pictures.shape
    # The first table has every picture, in the longest strips of pixels that no patch cuts.
    strip = math.gcd(width, layers[0].kernel_size[0], layers[0].strides[0])
    strips = tf.reshape(tf.stop_gradient(pictures), (-1, height * width // strip, strip * channels))
    windows = tuple(
        _Window(layer.kernel_size[0], layer.strides[0], _is_padded(layer) and index > 0)
        for index, layer in enumerate(layers)
    )
    plan, grid = _planner((height, width // strip), strip, windows)

    table = tf.reshape(strips, (-1, strip * channels))
    patches_by_layer, pointers = plan(strips)
    for layer, window, (patches, needed) in zip(layers, windows, patches_by_layer, strict=True):
        rows = patches[: _round_up(needed, sizes_per_doubling=8)]
        if window.is_padded:
            table = tf.pad(table, [(1, 0), (0, 0)])
        if layer is layers[0]:  # The pictures need no gradient.
            table = _on_patches(layer, tf.gather(table, rows), scale, dtype)
        else:
            table = _on_patches(layer, _look_up(table, rows, dtype), 1.0, dtype)
    return tf.reshape(_look_up(table, pointers, tf.float32), (-1, *grid, table.shape[-1]))


def _is_padded(layer: Conv2D) -> bool:
    return layer.padding == "same"


def _on_patches(layer: Conv2D, patches: tf.Tensor, scale: float, dtype: tf.DType) -> tf.Tensor:
    """From patches [N, ...], each in the kernel's order, to their outputs [N, filters]."""
    kernel = tf.cast(tf.reshape(layer.kernel * scale, (-1, layer.filters)), dtype)
    products = tf.cast(tf.reshape(patches, (-1, kernel.shape[0])), dtype) @ kernel
    return layer.activation(tf.nn.bias_add(tf.cast(products, tf.float32), layer.bias))


@functools.cache  # Networks of one shape then share a plan, and XLA compiles it once.
def _planner(
    grid: tuple[int, ...], strip: int, windows: tuple[_Window, ...]
) -> tuple[Callable[..., Any], tuple[int, ...]]:
    """A function of the strips, and the last layer's grid.

    It gives each layer's patches as pointers, and how many count. Then the outputs' pointers.
    """
    coverings = []  # Each lists the places below that one place covers.
    for (size, stride, is_padded), pixels in zip(windows, chain([strip], repeat(1)), strict=False):
        places = np.arange(math.prod(grid), dtype=np.int32).reshape(grid)
        if is_padded:  # One further place stands for all of the margins.
            around = margins(grid, (size, size), (stride, stride))
            places = np.pad(places, around, constant_values=places.size)
        covered = sliding_window_view(places, (size, size // pixels))[::stride, :: stride // pixels]
        grid = covered.shape[:2]
        coverings.append(covered.reshape(math.prod(grid), -1))

    @tf.function(jit_compile=True, autograph=False)
    def plan(strips: tf.Tensor) -> tuple[list[Any], tf.Tensor]:
        count, places = tf.shape(strips)[0], strips.shape[1]
        # Both are [places, pictures], so that a patch that is unchanged follows its equal.
        changed = tf.transpose(tf.reduce_any(strips[1:] != strips[:-1], axis=-1))
        changed = tf.pad(changed, [(0, 0), (1, 0)], constant_values=True)
        pointers, layers = tf.range(places)[:, None] + places * tf.range(count), []
        for window, covering in zip(windows, coverings, strict=True):
            if window.is_padded:  # The margins never change, and point to a first row of zeros.
                changed, pointers = (tf.pad(x, [(0, 1), (0, 0)]) for x in (changed, pointers + 1))
            changed = tf.reduce_any(tf.gather(changed, covering), axis=1)
            flags = tf.cast(tf.reshape(changed, [-1]), tf.int32)
            rows = tf.cumsum(flags) - 1
            kept = tf.scatter_nd(rows[:, None], flags * tf.range(tf.size(flags)), tf.shape(flags))
            covered = count * tf.gather(covering, kept // count) + (kept % count)[:, None]
            layers.append((tf.gather(tf.reshape(pointers, [-1]), covered), rows[-1] + 1))
            pointers = tf.reshape(rows, tf.shape(changed))
        return layers, tf.transpose(pointers)

    return plan, grid


def _round_up(rows: tf.Tensor, sizes_per_doubling: int) -> tf.Tensor:
    """oneDNN and XLA compile and keep kernels for each size that they meet, so allow few."""
    sizes = np.ceil(2 ** np.arange(0, 22.1, 1 / sizes_per_doubling))
    sizes = _LEAST_ROWS * np.unique(sizes).astype(np.int32)
    return tf.gather(sizes, tf.searchsorted(sizes, rows[None]))[0]


def _look_up(table: tf.Tensor, pointers: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    @tf.custom_gradient
    def gather(table: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            rows = tf.shape(table)[0]
            return _add_up(upstream, pointers, _round_up(rows, sizes_per_doubling=1))[:rows]

        return tf.gather(tf.cast(table, dtype), pointers), gradient

    return gather(table)


@tf.function(jit_compile=True, autograph=False)
def _add_up(upstream: tf.Tensor, pointers: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """TensorFlow's own kernel takes ten times as long as XLA's."""
    return tf.math.unsorted_segment_sum(tf.cast(upstream, tf.float32), pointers, rows)
