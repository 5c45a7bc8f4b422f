"""Reading a grid whose cells hold codes, of which none is nearer to one than to another."""

import itertools
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf


@keras.saving.register_keras_serializable("tf_curiosity")
class OneHotCells(keras.Layer):
    """One channel for each code of each channel, from 1 to that channel's `largest`."""

    def __init__(self, largest: Sequence[int], **options: Any) -> None:
        super().__init__(**options)
        self.largest = tuple(largest)

    def call(self, grids: tf.Tensor) -> tf.Tensor:
        planes, first = [], 0
        for count, alike in itertools.groupby(self.largest):  # There may be thousands of channels.
            depth, codes = len(list(alike)), np.arange(1, count + 1, dtype=np.float32)
            matches = tf.equal(grids[..., first : first + depth, None], codes)
            planes.append(tf.reshape(matches, (-1, *grids.shape[1:-1], depth * count)))
            first += depth
        return tf.cast(tf.concat(planes, axis=-1), tf.float32)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"largest": self.largest}
