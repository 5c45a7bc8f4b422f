"""The padded picture that curiosity's decoders draw on: 96 x 96 for Atari's 84 x 84."""

import math

import tensorflow as tf

_ZOOM = 12  # the product of a decoder's strides
GRID_CHANNELS = 64


class Canvas:
    def __init__(self, picture_shape: tuple[int, ...]) -> None:
        self._sides = picture_shape[:2]
        rows, columns = (math.ceil(side / _ZOOM) + 1 for side in self._sides)
        self.grid = rows, columns, GRID_CHANNELS  # the shape that a decoder starts from
        spare = rows * _ZOOM - self._sides[0], columns * _ZOOM - self._sides[1]
        self._margins = [(each // 2, each - each // 2) for each in spare]
        self.picture = tuple(  # its rows and columns
            slice(before, before + side)
            for (before, _), side in zip(self._margins, self._sides, strict=True)
        )

    def pad(self, pictures: tf.Tensor) -> tf.Tensor:
        return tf.pad(pictures, [(0, 0), *self._margins, (0, 0)])
