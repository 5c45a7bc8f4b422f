"""A convolution that computes what Keras's does, in the form that oneDNN trains fastest."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

_VECTOR_WIDTH = 16  # With fewer channels oneDNN has other kernels, which folding does not help.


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


class Convolution(keras.layers.Conv2D):
    """Channels last, no padding, with a bias. The input is multiplied by `input_scale`."""

    def __init__(
        self, filters: int, size: int, stride: int, input_scale: float = 1.0, **options: Any
    ) -> None:
        super().__init__(filters, size, stride, data_format="channels_last", **options)
        self.input_scale = input_scale

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        kernel = self.kernel * self.input_scale  # far fewer numbers than the input has
        _, height, width, channels = inputs.shape
        size, stride = self.kernel_size[0], self.strides[0]
        strides = stride, stride
        if channels >= _VECTOR_WIDTH and width % stride == 0 and size % stride == 0:
            # Reading `stride` neighbouring pixels as one costs no copy, and removes the stride
            # along each row.
            inputs = tf.reshape(inputs, (-1, height, width // stride, stride * channels))
            kernel = tf.reshape(kernel, (size, size // stride, stride * channels, self.filters))
            strides = stride, 1
        outputs = tf.nn.conv2d(inputs, kernel, strides, "VALID")
        return self.activation(_add_bias(outputs, tf.convert_to_tensor(self.bias)))


@tf.custom_gradient
def _add_bias(outputs: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
    def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        # The reshape keeps TensorFlow from fusing this with the kernel's gradient, which is slower.
        pixels = tf.reshape(upstream, (-1, upstream.shape[-1]))
        return upstream, tf.raw_ops.BiasAddGrad(out_backprop=pixels)

    return tf.nn.bias_add(outputs, bias), gradients
