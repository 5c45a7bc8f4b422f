"""Convolutions that compute what Keras's does, on whole pictures or on chosen patches."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_curiosity.networks.precision import product

_batches_are_doubled = contextvars.ContextVar("doubled_batches", default=False)


def fitting_windows(side: int, last_size: int) -> list[tuple[int, int]]:
    """The size and stride of three convolutions, for a picture with this shorter side.

    Near Atari's 84 they are DQN's. Otherwise the first brings the side to about 20, as there.
    """
    stride = 4 if 44 <= side <= 160 else max(side // 21, 1)
    windows = []
    for size, step in (2 * stride, stride), (4, 2), (last_size, 1):
        size, step = min(size, side), step if side >= 10 else 1
        windows.append((size, step))
        side = (side - size) // step + 1
    return windows


def dqn_windows(side: int, count: int = 3) -> list[tuple[int, int]]:
    """The first `count` of DQN's own wherever the picture is large enough for them."""
    own = [(8, 4), (4, 2), (3, 1)]
    return (own if side >= (36 if count == 3 else 20) else fitting_windows(side, 3))[:count]


def convolve(
    pictures: tf.Tensor, kernel: tf.Tensor, strides: Sequence[int], padding: str = "VALID"
) -> tf.Tensor:
    """`tf.nn.conv2d`, which is never given a batch of one.

    For such a batch TensorFlow forbids oneDNN to rearrange the kernel. Without AVX-512 that
    leaves only its reference code, which takes several hundred times as long. So a picture that
    may come alone goes as its upper and lower half, which adds little work, also in TFLite.
    """
    if pictures.shape[0] not in (None, 1) or _batches_are_doubled.get():
        return tf.nn.conv2d(pictures, kernel, strides, padding)
    if padding == "SAME":
        pictures = padded(pictures, kernel.shape[:2], strides)
    size, stride = kernel.shape[0], strides[0]
    rows = (pictures.shape[1] - size) // stride + 1  # of the output
    height, start = (rows - 1) // 2 * stride + size, rows // 2 * stride
    halves = tf.concat([pictures[:, :height], pictures[:, start : start + height]], axis=0)
    upper, lower = tf.split(tf.nn.conv2d(halves, kernel, strides, "VALID"), 2)
    # Both have the middle one of an odd number of rows.
    return tf.concat([upper[:, : rows // 2], lower], axis=1) if rows > 1 else lower


def doubled(batch: Sequence[Any]) -> Sequence[Any]:
    """Observations and their companions, twice if they are one picture. It serves any layers."""
    rows, *shape = batch[0].shape
    if rows > 1 or len(shape) < 2:
        return batch
    return tf.nest.map_structure(lambda x: tf.concat([x, x], axis=0), batch)


@contextlib.contextmanager
def on_doubled_batches() -> Iterator[None]:
    """What is traced within this gets its batches from `doubled`, and is spared the halves."""
    token = _batches_are_doubled.set(True)
    try:
        yield
    finally:
        _batches_are_doubled.reset(token)


def padded(
    pictures: tf.Tensor, window: Sequence[int], strides: Sequence[int], value: float = 0
) -> tf.Tensor:
    """With the margins that the padding SAME adds."""
    spare = (
        max(size - 1 - (side - 1) % stride, 0)
        for side, size, stride in zip(pictures.shape[1:3], window, strides, strict=True)
    )
    margins = [(each // 2, each - each // 2) for each in spare]
    return tf.pad(pictures, [(0, 0), *margins, (0, 0)], constant_values=value)


class Conv2D(keras.layers.Conv2D):
    """Channels last. It keeps Keras's name, by which .keras files list their layers."""

    def convolution_op(self, inputs: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        return convolve(inputs, kernel, self.strides, self.padding.upper())


class Convolution(Conv2D):
    """Channels last, no padding, with a bias. The input is multiplied by `input_scale`."""

    def __init__(
        self, filters: int, size: int, stride: int, input_scale: float = 1.0, **options: Any
    ) -> None:
        super().__init__(filters, size, stride, data_format="channels_last", **options)
        self.input_scale = input_scale

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        kernel = self.kernel * self.input_scale  # far fewer numbers than the input has
        outputs = product(inputs, kernel, self.convolution_op)
        return self.activation(_add_bias(outputs, tf.convert_to_tensor(self.bias)))

    def on_patches(self, patches: tf.Tensor) -> tf.Tensor:
        """From patches [N, ...], each in the kernel's order, to their outputs [N, filters]."""
        kernel = tf.reshape(self.kernel * self.input_scale, (-1, self.filters))
        products = product(tf.reshape(patches, (-1, kernel.shape[0])), kernel)
        return self.activation(tf.nn.bias_add(products, self.bias))


@tf.custom_gradient
def _add_bias(outputs: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
    def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        # The reshape keeps TensorFlow from fusing this with the kernel's gradient, which is slower.
        pixels = tf.reshape(upstream, (-1, upstream.shape[-1]))
        return upstream, tf.raw_ops.BiasAddGrad(out_backprop=pixels)

    return tf.nn.bias_add(outputs, bias), gradients
