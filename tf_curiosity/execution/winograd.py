"""Convolving with fewer products, by Winograd's minimal filtering (Lavin and Gray, 2016).

Along an axis, a tile of n outputs of a filter with m taps needs only n + m - 1 products, between
linear transforms of the inputs and of the weights. A stride first splits both into its phases.
A transposed convolution takes the same steps backwards.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

_MOST_TAPS = 4
_TRANSFORM_WEIGHT = 1.5  # Their matrices are small, and so slow for their size.
_WORTHWHILE_SHARE = 0.75


class _Axis(NamedTuple):
    """The transforms. The wide side is the one that a stride shrinks, or a transposed one grows."""

    wide: np.ndarray  # [points, tiles, phases, places]
    narrow: np.ndarray  # [points, tiles, 1, places]
    kernel: np.ndarray  # [points, phases, size]


class _Scheme(NamedTuple):
    evaluation: Callable[[int, int], np.ndarray]
    longest: int  # a tile and its overlap with the next


class Winograd:
    """For a convolution from pictures with `wide` sides to `narrow` ones, centred as by SAME."""

    def __init__(
        self, wide: Sequence[int], narrow: Sequence[int], size: Sequence[int], stride: Sequence[int]
    ) -> None:
        self._plain_products = math.prod((*narrow, *size))
        # Near zero, an error in a result puts an activation on the other side of its kink. So
        # results round about as a plain convolution's do, which with a stride is very little.
        exact = _Scheme(_at_roots_of_unity, 11) if max(stride) > 1 else _Scheme(_at_real_points, 6)
        self._for_results, self._for_gradients = (
            _Tiling([_axis(*each, scheme) for each in zip(wide, narrow, size, stride, strict=True)])
            for scheme in (exact, _Scheme(_at_real_points, 7))
        )

    @staticmethod
    def fits(size: Sequence[int], stride: Sequence[int]) -> bool:
        """A longer filter's results would be inexact."""
        return all(k <= s * _MOST_TAPS for k, s in zip(size, stride, strict=True))

    def pays(self, wide_channels: int, narrow_channels: int) -> bool:
        """For a pass forwards and one backwards, which costs two."""
        channels = wide_channels, narrow_channels
        cost = (self._for_results.cost(*channels) + 2 * self._for_gradients.cost(*channels)) / 3
        return cost < _WORTHWHILE_SHARE * math.prod(channels) * self._plain_products

    def convolve(self, pictures: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        return self._run(_Tiling.convolve, pictures, kernel)

    def convolve_transposed(self, pictures: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        return self._run(_Tiling.convolve_transposed, pictures, kernel)

    def _run(self, method: Callable[..., tf.Tensor], *factors: tf.Tensor) -> tf.Tensor:
        if self._for_results.cost(1, 1) == self._for_gradients.cost(1, 1):
            return method(self._for_results, *factors)

        @tf.custom_gradient
        def run(*factors: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], Any]]:
            def gradients(upstream: tf.Tensor) -> Any:
                with tf.GradientTape() as tape:  # A graph prunes what this pass would repeat.
                    tape.watch(factors)
                    result = method(self._for_gradients, *factors)
                return tape.gradient(result, factors, upstream)

            return method(self._for_results, *factors), gradients

        return run(*map(tf.convert_to_tensor, factors))


class _Tiling:
    def __init__(self, axes: Sequence[_Axis]) -> None:
        self._wide, self._narrow, self._kernel = zip(*axes, strict=True)

    def cost(self, wide_channels: int, narrow_channels: int) -> float:
        """In products for each picture."""
        products = wide_channels * narrow_channels * math.prod(len(_flat(x)) for x in self._wide)
        transforms = wide_channels * _cost(*self._wide) + narrow_channels * _cost(*self._narrow)
        return products + _TRANSFORM_WEIGHT * transforms

    def convolve(self, pictures: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        products = _transform(pictures, *self._wide) @ self._transformed(kernel)
        return _transform_back(products, *self._narrow)

    def convolve_transposed(self, pictures: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        factors = _transform(pictures, *self._narrow), self._transformed(kernel)
        return _transform_back(tf.matmul(*factors, transpose_b=True), *self._wide)

    def _transformed(self, kernel: tf.Tensor) -> tf.Tensor:
        """[points², phases² × wide channels, narrow channels]"""
        (p, r, rows), (q, s, columns) = (each.shape for each in self._kernel)
        x = tf.matmul(_flat(self._kernel[0]), tf.reshape(kernel, (rows, -1)))
        across = np.einsum("qsb,rt->qrstb", self._kernel[1], np.eye(r, dtype=np.float32))
        x = tf.matmul(across.reshape(q * r * s, -1), tf.reshape(x, (p, r * columns, -1)))
        return tf.reshape(x, (p * q, -1, kernel.shape[-1]))


def _at_real_points(terms: int, length: int) -> np.ndarray:
    """From a polynomial's coefficients to its values at `length` points, the tangents of angles.

    That is the fewest products, and each further point doubles the rounding error.
    """
    angles, powers = np.pi * np.arange(length)[:, None] / length, np.arange(terms)
    return np.sin(angles) ** powers * np.cos(angles) ** powers[::-1]


def _at_roots_of_unity(terms: int, length: int) -> np.ndarray:
    """Fourier's transform, which rounds as a plain sum does. A complex product takes three."""
    period = length | 1
    waves = [(k, third) for k in range(1, period // 2 + 1) for third in range(3)]
    frequencies, thirds = np.array([(0, 0), *waves]).T[..., None]
    return np.cos(2 * np.pi * (frequencies * np.arange(terms) / period + thirds / 3))


def _axis(wide: int, narrow: int, size: int, stride: int, scheme: _Scheme) -> _Axis:
    taps = math.ceil(size / stride)
    tiles = math.ceil(narrow / max(scheme.longest + 1 - taps, 1))
    tile = math.ceil(narrow / tiles)
    length = tile + taps - 1
    of_tile, of_taps = scheme.evaluation(tile, length), scheme.evaluation(taps, length)
    # From the products back to the coefficients of two polynomials' product
    products = np.einsum("pi,pj->ijp", of_tile, of_taps).reshape(tile * taps, -1)
    degrees = np.add.outer(np.arange(tile), np.arange(taps)).reshape(-1, 1)
    interpolation = np.linalg.pinv(products) @ (degrees == np.arange(length))

    def spread(matrix: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
        """Each column moves to its place, for each row of `places`. Padding has none."""
        return np.einsum("pi,...ix->p...x", matrix, places[..., None] == np.arange(count))

    margin = max((narrow - 1) * stride + size - wide, 0) // 2
    starts, phases = tile * np.arange(tiles)[:, None, None], np.arange(stride)[:, None]
    matrices = (
        spread(interpolation, stride * (starts + np.arange(length)) + phases - margin, wide),
        spread(of_tile, starts + np.arange(tile), narrow),
        spread(of_taps, stride * np.arange(taps) + phases, size),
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
