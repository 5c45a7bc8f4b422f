"""Factories of layers, one for each original's way of initialising them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.networks.convolution import Conv2D, Convolution, fitting_windows
from tf_curiosity.networks.precision import product

Encoder = Callable[[], keras.Layer]  # a user's, which makes a new layer at each call
Activation = Callable[[tf.Tensor], tf.Tensor] | None
_RELU_GAIN = math.sqrt(2)
_NARROWEST_HIDDEN = 64


def leaky_relu(x: tf.Tensor) -> tf.Tensor:
    return tf.nn.leaky_relu(x, alpha=0.2)


class Layers:
    """Makes layers that each draw their own kernel, all from one seed.

    A Keras initialiser gives the same values whenever it is called, so layers that shared one
    would start equal.
    """

    def __init__(self, seed: int) -> None:
        self._seeds = np.random.default_rng(seed)

    def convolutions(
        self,
        picture_shape: tuple[int, ...],
        names: Sequence[str],
        filters: Sequence[int],
        activation: Activation,
        last_size: int = 3,
        input_scale: float = 1.0,
    ) -> list[keras.Layer]:
        """DQN's three convolutions, fitted to the picture, and flattened."""
        windows = fitting_windows(min(picture_shape[:2]), last_size)
        scales = input_scale, 1.0, 1.0
        return [
            *(
                Convolution(
                    count,
                    *window,
                    scale,
                    activation=activation,
                    kernel_initializer=self._default(),
                    name=name,
                )
                for name, count, window, scale in zip(names, filters, windows, scales, strict=True)
            ),
            keras.layers.Flatten("channels_last"),
        ]

    def convolution(
        self, name: str, filters: int, window: tuple[int, int], input_scale: float = 1.0
    ) -> Convolution:
        """With ReLU. A window is a size and a stride."""
        options = {"activation": tf.nn.relu, "kernel_initializer": self._default(), "name": name}
        return Convolution(filters, *window, input_scale, **options)

    def _default(self) -> keras.initializers.Initializer:
        raise NotImplementedError

    def _next_seed(self) -> int:
        return int(self._seeds.integers(2**31 - 1))


class OrthogonalLayers(Layers):
    """RND's, and baselines'."""

    def dense(
        self,
        name: str,
        units: int,
        activation: Activation = None,
        gain: float = _RELU_GAIN,
        **options: Any,
    ) -> keras.layers.Dense:
        initialiser = keras.initializers.Orthogonal(gain, self._next_seed())
        return Dense(units, activation, kernel_initializer=initialiser, name=name, **options)

    def _default(self) -> keras.initializers.Initializer:
        return keras.initializers.Orthogonal(_RELU_GAIN, self._next_seed())


class GlorotLayers(Layers):
    """Curiosity's: TensorFlow's default, but for the dense layers that it marks `normc`."""

    def dense(
        self, name: str, units: int, activation: Activation = None, *, normc: bool = False
    ) -> keras.layers.Dense:
        initialiser = UnitColumns(self._next_seed()) if normc else self._default()
        return Dense(units, activation, kernel_initializer=initialiser, name=name)

    def down(self, name: str, filters: int, size: int, stride: int) -> Conv2D:
        """Divides a picture's sides by `stride`."""
        options = {"kernel_initializer": self._default(), "name": name}
        return Conv2D(filters, size, stride, "same", "channels_last", **options)

    def up(self, name: str, filters: int, size: int, stride: int) -> keras.layers.Conv2DTranspose:
        """Multiplies a picture's sides by `stride`."""
        options = {"kernel_initializer": self._default(), "name": name}
        return keras.layers.Conv2DTranspose(
            filters, size, stride, "same", data_format="channels_last", **options
        )

    def _default(self) -> keras.initializers.Initializer:
        return keras.initializers.GlorotUniform(self._next_seed())


class Dense(keras.layers.Dense):
    """It follows `products_in`, unless it is as narrow as the heads for actions and values."""

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        multiply = product if min(self.kernel.shape) >= _NARROWEST_HIDDEN else tf.matmul
        # oneDNN's fused product and bias is slower than the two apart. An extra axis prevents it.
        products = tf.expand_dims(multiply(inputs, self.kernel), 0)
        return self.activation(tf.squeeze(tf.nn.bias_add(products, self.bias), 0))


class UnitColumns(keras.initializers.Initializer):
    """Normal draws, scaled so that each output's weights have length 1."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def __call__(self, shape: tuple[int, int], dtype: Any = None) -> np.ndarray:
        draws = np.random.default_rng(self.seed).standard_normal(shape, np.float32)
        return draws / np.linalg.norm(draws, axis=0)
