"""A convolution that computes what Keras's does, in the form that oneDNN trains fastest."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tf_curiosity.machine import on_gpu_path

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


def dqn_windows(side: int, count: int = 3) -> list[tuple[int, int]]:
    """The first `count` of DQN's own wherever the picture is large enough for them."""
    own = [(8, 4), (4, 2), (3, 1)]
    return (own if side >= (36 if count == 3 else 20) else fitting_windows(side, 3))[:count]


class Convolution(keras.layers.Conv2D):
    """Channels last, no padding, with a bias. The input is multiplied by `input_scale`."""

    def __init__(
        self, filters: int, size: int, stride: int, input_scale: float = 1.0, **options: Any
    ) -> None:
        super().__init__(filters, size, stride, data_format="channels_last", **options)
        self.input_scale = input_scale

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        kernel = self.kernel * self.input_scale  # far fewer numbers than the input has
        size, stride = self.kernel_size[0], self.strides[0]
        tiles = stride > 1 and not any(side % stride for side in (size, *inputs.shape[1:3]))
        if tiles and not on_gpu_path():
            outputs = _tiled_convolution(inputs, kernel, stride)
        else:
            outputs = tf.nn.conv2d(inputs, kernel, stride, "VALID")
        return self.activation(_add_bias(outputs, tf.convert_to_tensor(self.bias)))

    def on_patches(self, patches: tf.Tensor) -> tf.Tensor:
        """From patches [N, ...], each in the kernel's order, to their outputs [N, filters]."""
        kernel = tf.reshape(self.kernel * self.input_scale, (-1, self.filters))
        products = tf.reshape(tf.cast(patches, tf.float32), (-1, kernel.shape[0])) @ kernel
        return self.activation(tf.nn.bias_add(products, self.bias))


def _tiled_convolution(inputs: tf.Tensor, kernel: tf.Tensor, stride: int) -> tf.Tensor:
    """For a stride that divides the picture's sides and the kernel's."""

    @tf.custom_gradient
    def depend_on_kernel(outputs: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
        return outputs, lambda upstream: (upstream, _kernel_gradient(inputs, upstream, stride))

    _, height, width, channels = inputs.shape
    picture, fixed, strides = inputs, tf.stop_gradient(kernel), (stride, stride)
    if channels >= _VECTOR_WIDTH:
        # Reading `stride` neighbouring pixels as one costs no copy, and removes the stride along
        # each row.
        picture = tf.reshape(inputs, (-1, height, width // stride, stride * channels))
        fixed = tf.reshape(fixed, (kernel.shape[0], -1, stride * channels, kernel.shape[-1]))
        strides = stride, 1
    return depend_on_kernel(tf.nn.conv2d(picture, fixed, strides, "VALID"), kernel)


def _kernel_gradient(inputs: tf.Tensor, upstream: tf.Tensor, stride: int) -> tf.Tensor:
    """As matrix products, which take a sixth to a half of the time of oneDNN's own kernel.

    The picture is cut into tiles of `stride` squared pixels, one a row. The kernel spans `reach`
    tiles each way, and each of its own tiles meets those rows at a fixed offset from the outputs.
    """
    _, height, width, channels = inputs.shape
    down, across, filters = height // stride, width // stride, upstream.shape[-1]
    reach = down - upstream.shape[1] + 1
    tiles = tf.transpose(tf.reshape(inputs, (-1, stride, across, stride * channels)), (0, 2, 1, 3))
    tiles = tf.reshape(tiles, (-1, stride * stride * channels))
    margin = 0, reach - 1
    errors = tf.reshape(tf.pad(upstream, [(0, 0), margin, margin, (0, 0)]), (-1, filters))

    offsets = [row * across + column for row in range(reach) for column in range(reach)]
    rows = tf.shape(errors)[0] - offsets[-1]
    products = [tf.matmul(tiles[at : at + rows], errors[:rows], transpose_a=True) for at in offsets]
    by_tile = tf.reshape(products, (reach, reach, stride, stride * channels * filters))
    size = reach * stride
    return tf.reshape(tf.transpose(by_tile, (0, 2, 1, 3)), (size, size, channels, filters))


@tf.custom_gradient
def _add_bias(outputs: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
    def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        # The reshape keeps TensorFlow from fusing this with the kernel's gradient, which is slower.
        pixels = tf.reshape(upstream, (-1, upstream.shape[-1]))
        return upstream, tf.raw_ops.BiasAddGrad(out_backprop=pixels)

    return tf.nn.bias_add(outputs, bias), gradients
