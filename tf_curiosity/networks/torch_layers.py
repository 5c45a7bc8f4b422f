"""Layers that start as those of the PyTorch actor-critics do. None has an activation."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.networks.convolution import Conv2D, Convolution
from tf_curiosity.networks.layers import UnitColumns


class TorchLayers:
    def __init__(self, seed: int, square_orthogonal: bool) -> None:
        self._seeds, self._square = np.random.default_rng(seed), square_orthogonal

    def unit_rows(self, name: str, units: int, scale: float = 1.0) -> keras.layers.Dense:
        draw = UnitColumns(int(self._seeds.integers(2**31)))
        return keras.layers.Dense(
            units, kernel_initializer=lambda shape, dtype: scale * draw(shape), name=name
        )

    def dense(self, name: str, units: int, gain: float = 1.0) -> keras.layers.Dense:
        return keras.layers.Dense(units, **self._orthogonal(name, gain))

    def valid(self, name: str, filters: int, window: tuple[int, int], gain: float) -> Convolution:
        return Convolution(filters, *window, **self._orthogonal(name, gain))

    def halving(self, name: str, gain: float) -> Conv2D:
        """`same` is one zero on each side only because the sides are even."""
        return Conv2D(16, 4, 2, "same", "channels_last", **self._orthogonal(name, gain))

    def volume(self, name: str, filters: int, depth: int, gain: float) -> keras.layers.Conv3D:
        options = self._orthogonal(name, gain) | {"data_format": "channels_last"}
        return keras.layers.Conv3D(filters, (depth, 3, 3), (1, 2, 2), **options)

    def _orthogonal(self, name: str, gain: float) -> dict[str, Any]:
        draw = keras.initializers.Orthogonal(gain, int(self._seeds.integers(2**31 - 1)))

        def kernel(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
            *window, inputs, units = shape
            fan_in = inputs * math.prod(window)
            # PyTorch 0.2 fills only a square, so that a unit reads only the first inputs.
            filled = min(fan_in, units) if self._square else fan_in
            matrix = np.pad(draw((filled, units)), [(0, fan_in - filled), (0, 0)])
            return np.moveaxis(matrix.reshape(inputs, *window, units), 0, -2)

        return {"kernel_initializer": kernel, "name": name}


def flatten_channels_first(features: tf.Tensor) -> tf.Tensor:
    """In PyTorch's order, so that the next kernel is the original's, transposed."""
    last = len(features.shape) - 1
    moved = tf.transpose(features, [0, last, *range(1, last)])
    return tf.reshape(moved, (-1, math.prod(features.shape[1:])))
