"""A convolution that computes what Keras's does, on whole pictures or on chosen patches."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tf_curiosity.networks.precision import product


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
        outputs = product(inputs, kernel, lambda x, w: tf.nn.conv2d(x, w, self.strides, "VALID"))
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
