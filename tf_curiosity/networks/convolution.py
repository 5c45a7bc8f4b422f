"""Convolutions that compute what Keras's does, and the sizes of the Nature CNN's."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf


def nature_windows(
    picture_shape: Sequence[int], last_size: int = 3, count: int = 3, refit: bool = True
) -> list[tuple[int, int]]:
    """The size and stride of the first `count` convolutions of DQN's CNN.

    Far from Atari's 84 pixels, the first brings the shorter side to about 20, as it does there.
    Without `refit`, that happens only to pictures that are too small for DQN's own.
    """
    side = min(picture_shape[:2])
    if not refit and side >= (36 if count == 3 else 20):
        return [(8, 4), (4, 2), (last_size, 1)][:count]
    stride = 4 if 44 <= side <= 160 else max(side // 21, 1)
    windows = []
    for size, step in (2 * stride, stride), (4, 2), (last_size, 1):
        size, step = min(size, side), step if side >= 10 else 1
        windows.append((size, step))
        side = (side - size) // step + 1
    return windows[:count]


def convolve(
    pictures: tf.Tensor, kernel: tf.Tensor, strides: Sequence[int], padding: str = "VALID"
) -> tf.Tensor:
    """`tf.nn.conv2d`, which is never given a batch of one.

    For such a batch TensorFlow forbids oneDNN to rearrange the kernel. Without AVX-512 that
    leaves only its reference code, which takes several hundred times as long. So a picture that
    may come alone goes as its upper and lower half, which adds little work, also in TFLite.
    """
    if pictures.shape[0] not in (None, 1):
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


def padded(
    pictures: tf.Tensor, window: Sequence[int], strides: Sequence[int], value: float = 0
) -> tf.Tensor:
    """With the margins that the padding SAME adds."""
    around = margins(pictures.shape[1:3], window, strides)
    return tf.pad(pictures, [(0, 0), *around, (0, 0)], constant_values=value)


def margins(
    sides: Sequence[int], window: Sequence[int], strides: Sequence[int]
) -> list[tuple[int, int]]:
    """What the padding SAME adds before and after each side."""
    spare = (
        max(size - 1 - (side - 1) % stride, 0)
        for side, size, stride in zip(sides, window, strides, strict=True)
    )
    return [(each // 2, each - each // 2) for each in spare]


@keras.saving.register_keras_serializable("tf_curiosity")
class Conv2D(keras.layers.Conv2D):
    """Channels last. It keeps Keras's name, by which .keras files list their layers."""

    def convolution_op(self, inputs: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        return convolve(inputs, kernel, self.strides, self.padding.upper())


@keras.saving.register_keras_serializable("tf_curiosity")
class Convolution(Conv2D):
    """Channels last, no padding, with a bias. The input is multiplied by `input_scale`."""

    def __init__(self, *sizes: int, input_scale: float = 1.0, **options: Any) -> None:
        super().__init__(*sizes, **options | {"data_format": "channels_last"})
        self.input_scale = input_scale

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        kernel = self.kernel * self.input_scale  # far fewer numbers than the input has
        outputs = self.convolution_op(inputs, kernel)
        return self.activation(_add_bias(outputs, tf.convert_to_tensor(self.bias)))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"input_scale": self.input_scale}


@keras.saving.register_keras_serializable("tf_curiosity")
class Conv2DTranspose(keras.layers.Conv2DTranspose):
    """Channels last, with a bias and the padding SAME. It keeps Keras's name, as `Conv2D` does."""

    def within(self, inputs: tf.Tensor, window: Sequence[slice]) -> tf.Tensor:
        """Some rows and columns of its output."""
        return self(inputs)[:, window[0], window[1]]


@tf.custom_gradient
def _add_bias(outputs: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
    def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        # The reshape keeps TensorFlow from fusing this with the kernel's gradient, which is slower.
        pixels = tf.reshape(upstream, (-1, upstream.shape[-1]))
        return upstream, tf.raw_ops.BiasAddGrad(out_backprop=pixels)

    return tf.nn.bias_add(outputs, bias), gradients
