"""Convolving with fewer products, by Winograd's minimal filtering (Lavin and Gray, 2016).

Along an axis, a tile of n outputs of a filter with m taps needs only n + m - 1 products, between
linear transforms of the inputs and of the weights. A stride first splits both into its phases.
A transposed convolution takes the same steps backwards. Rounding errors are about 1e-5 of the
largest output.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

_POINTS = 0, 1, -1, 2, -2, 0.5  # and infinity. With more, rounding errors grow quickly.
_TRANSFORM_WEIGHT = 1.5  # Their matrices are small, and so slow for their size.
_WORTHWHILE_SHARE = 0.75


class _Axis(NamedTuple):
    """The transforms. The wide side is the one that a stride shrinks, or a transposed one grows."""

    wide: np.ndarray  # [points, tiles, phases, places]
    narrow: np.ndarray  # [points, tiles, 1, places]
    kernel: np.ndarray  # [points, phases, size]


class Winograd:
    """For a convolution from pictures with `wide` sides to `narrow` ones, centred as by SAME."""

    def __init__(
        self, wide: Sequence[int], narrow: Sequence[int], size: Sequence[int], stride: Sequence[int]
    ) -> None:
        self._fits = all(k <= s * len(_POINTS) for k, s in zip(size, stride, strict=True))
        self._plain_products = math.prod((*narrow, *size))
        if self._fits:
            axes = map(_axis, wide, narrow, size, stride)
            self._wide, self._narrow, self._kernel = zip(*axes, strict=True)

    def pays(self, wide_channels: int, narrow_channels: int) -> bool:
        if not self._fits:
            return False
        pairs = wide_channels * narrow_channels
        products = pairs * math.prod(len(_flat(each)) for each in self._wide)
        transforms = wide_channels * _cost(*self._wide) + narrow_channels * _cost(*self._narrow)
        cost = products + _TRANSFORM_WEIGHT * transforms
        return cost < _WORTHWHILE_SHARE * pairs * self._plain_products

    def convolve(self, pictures: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        products = _transform(pictures, *self._wide) @ self._transformed(kernel)
        return _transform_back(products, *self._narrow)

    def convolve_transposed(self, pictures: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        factors = _transform(pictures, *self._narrow), self._transformed(kernel)
        return _transform_back(tf.matmul(*factors, transpose_b=True), *self._wide)

    def _transformed(self, kernel: tf.Tensor) -> tf.Tensor:
        """[points², phases² × wide channels, narrow channels]"""
        both = np.einsum("pra,qsb->pqrsab", *self._kernel).reshape(-1, math.prod(kernel.shape[:2]))
        transformed = both @ tf.reshape(kernel, (both.shape[1], -1))
        return tf.reshape(transformed, (math.prod(map(len, self._kernel)), -1, kernel.shape[-1]))


def _axis(wide: int, narrow: int, size: int, stride: int) -> _Axis:
    taps = math.ceil(size / stride)
    tiles = math.ceil(narrow / (len(_POINTS) + 2 - taps))
    tile = math.ceil(narrow / tiles)
    points = tile + taps - 1

    def evaluation(terms: int) -> np.ndarray:
        """From a polynomial's coefficients to its values at the points."""
        return np.vstack([np.vander(_POINTS[: points - 1], terms, True), np.eye(terms)[-1]])

    def spread(matrix: np.ndarray, places: np.ndarray, length: int) -> np.ndarray:
        """Each column moves to its place, for each row of `places`. Padding has none."""
        return np.einsum("pi,...ix->p...x", matrix, places[..., None] == np.arange(length))

    margin = max((narrow - 1) * stride + size - wide, 0) // 2
    starts, phases = tile * np.arange(tiles)[:, None, None], np.arange(stride)[:, None]
    interpolation = np.linalg.inv(evaluation(points))
    matrices = (
        spread(interpolation.T, stride * (starts + np.arange(points)) + phases - margin, wide),
        spread(evaluation(tile), starts + np.arange(tile), narrow),
        spread(evaluation(taps), stride * np.arange(taps) + phases, size),
    )
    return _Axis(*(each.astype(np.float32) for each in matrices))


def _transform(pictures: tf.Tensor, down: np.ndarray, across: np.ndarray) -> tf.Tensor:
    """From [N, H, W, C] to [points², N × tiles², phases² × C]."""
    (p, t, r, height), (q, u, s, width), channels = down.shape, across.shape, pictures.shape[-1]
    x = tf.matmul(_flat(down), tf.reshape(pictures, (-1, height, width * channels)))
    x = tf.matmul(_flat(across), tf.reshape(x, (-1, width, channels)))
    x = tf.transpose(tf.reshape(x, (-1, p, t, r, q, u, s, channels)), [1, 4, 0, 2, 5, 3, 6, 7])
    return tf.reshape(x, (p * q, -1, r * s * channels))


def _transform_back(x: tf.Tensor, down: np.ndarray, across: np.ndarray) -> tf.Tensor:
    """The transpose of `_transform`."""
    (p, t, r, height), (q, u, s, width) = down.shape, across.shape
    channels = x.shape[-1] // (r * s)
    x = tf.transpose(tf.reshape(x, (p, q, -1, t, u, r, s, channels)), [2, 0, 3, 5, 1, 4, 6, 7])
    x = tf.matmul(_flat(across).T, tf.reshape(x, (-1, q * u * s, channels)))
    x = tf.matmul(_flat(down).T, tf.reshape(x, (-1, p * t * r, width * channels)))
    return tf.reshape(x, (-1, height, width, channels))


def _cost(down: np.ndarray, across: np.ndarray) -> int:
    return down.size * across.shape[-1] + len(_flat(down)) * across.size


def _flat(transform: np.ndarray) -> np.ndarray:
    return transform.reshape(-1, transform.shape[-1])
