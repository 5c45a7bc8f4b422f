"""The small networks of the newer bonuses: embeddings of observations, and heads on those."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.envs.spaces import brightest
from tf_curiosity.errors import check_choice
from tf_curiosity.networks.convolution import Conv2D
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Encoder, Layers
from tf_curiosity.networks.model import Model
from tf_curiosity.networks.normaliser import FrameNormaliser
from tf_curiosity.networks.stack import Stack

_TRUNKS = {"grid": (32, 32, 128), "pixels": (32, 32, 32, 32)}  # their filters
_LARGEST_GRID = 12  # Beyond this side the grid trunk gives thousands of features.
_AUTHORS_SIDE = 42


class Embedding(Model):
    """From raw observations [N, ...] through the layers of `body` to features [N, size].

    Pictures are divided by their largest bound, but with `raw_codes` a grid is read as it is.
    Vectors are standardised by what it has observed, or if it is `fixed`, scaled by their bounds.
    """

    def __init__(
        self,
        observations: ObservationFormat,
        body: Sequence[keras.Layer],
        raw_codes: bool = False,
        fixed: bool = False,
    ) -> None:
        super().__init__(name="embedding")
        self.format, self.body = observations, Stack([*body, keras.layers.Flatten()], name="body")
        self._is_raw = raw_codes and is_grid(observations)
        is_standardised = not (fixed or observations.is_picture or observations.is_one_hot)
        self.normaliser = FrameNormaliser(observations, False) if is_standardised else None
        self.size = self.call(observations.blank()).shape[-1]
        self.trainable = not fixed

    def call(self, raw: tf.Tensor) -> tf.Tensor:
        if self.normaliser:
            return self.body(self.normaliser.frame(raw))
        if not self.format.is_picture:
            return self.body(self.format.within_bounds(raw))
        pictures = tf.cast(self.format.arrange(raw), tf.float32)
        return self.body(pictures if self._is_raw else pictures / brightest(self.format.space))

    def observe(self, observations: np.ndarray) -> None:
        if self.normaliser:
            self.normaliser.observe(observations)


def is_grid(observations: ObservationFormat) -> bool:
    """Whether it is as small as MiniGrid's view, and so taken for one whatever its bounds say."""
    is_whole = observations.is_picture and observations.space.dtype.kind in "iub"
    return is_whole and max(observations.shape[:2]) <= _LARGEST_GRID


def elu_trunk(
    layers: Layers,
    observations: ObservationFormat,
    trunk: str = "auto",
    encoder: Encoder | None = None,
    pad_both_sides: bool = True,
) -> list[keras.Layer]:
    """ICM's four convolutions for pixels, RIDE's three for a grid, or two dense layers.

    With "auto", a large picture is first averaged down to about the authors' 42 × 42.
    """
    check_choice("trunk", trunk, ("auto", *_TRUNKS))
    if encoder:
        return [encoder()]
    if not observations.is_picture:
        return dense_layers(layers, (128, 128), "elu", last="elu")
    body, sides = [], observations.shape[:2]
    if trunk == "auto":
        trunk = "grid" if max(sides) <= _LARGEST_GRID else "pixels"
        if max(pool := [max(round(side / _AUTHORS_SIDE), 1) for side in sides]) > 1:
            body.append(keras.layers.AveragePooling2D(pool, data_format="channels_last"))
            sides = tuple(side // size for side, size in zip(sides, pool, strict=True))
    filters = _TRUNKS[trunk]
    same_from = None if pad_both_sides or trunk == "grid" else sides
    return body + elu_convolutions(layers, filters, [2] * len(filters), same_from)


def elu_convolutions(
    layers: Layers,
    filters: Sequence[int],
    strides: Sequence[int],
    same_from: Sequence[int] | None = None,
) -> list[keras.Layer]:
    """3 × 3, padded on both sides as in PyTorch; or as TensorFlow pads a picture of given sides.

    The padding is a layer of its own, as oneDNN is very slow to pad a picture of a few pixels.
    """
    body: list[keras.Layer] = []
    for index, (count, stride) in enumerate(zip(filters, strides, strict=True)):
        margins = [(side % 2, 1) for side in same_from or (1, 1)]
        same_from = same_from and [-(-side // stride) for side in same_from]
        named = layers.named(f"conv_{index}")
        body.append(keras.layers.ZeroPadding2D(margins, data_format="channels_last"))
        body.append(Conv2D(count, 3, stride, "valid", "channels_last", activation="elu", **named))
    return body


def dense_layers(
    layers: Layers, sizes: Sequence[int], activation: Any = "relu", last: Any = None
) -> list[keras.Layer]:
    return [
        layers.dense(f"dense_{index}", size, activation if index + 1 < len(sizes) else last)
        for index, size in enumerate(sizes)
    ]


def head(layers: Layers, name: str, sizes: tuple[int, int, int], kernels: Sequence[Any]) -> Stack:
    """With the sizes of its input, its hidden ReLU layer and its output, and those two's starts."""
    hidden = layers.dense("hidden", sizes[1], "relu", kernel=kernels[0])
    outputs = layers.dense("outputs", sizes[2], kernel=kernels[1])
    return Stack([keras.Input(sizes[:1]), hidden, outputs], name=name)


def norm(vectors: tf.Tensor) -> tf.Tensor:
    """Euclidean, over the last axis. At 0 its gradient is PyTorch's 0, and not TensorFlow's NaN."""
    squares = tf.reduce_sum(tf.square(vectors), axis=-1)
    is_zero = tf.equal(squares, 0)
    return tf.where(is_zero, 0.0, tf.sqrt(tf.where(is_zero, 1.0, squares)))
