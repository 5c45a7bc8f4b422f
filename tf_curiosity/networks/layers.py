"""Dense layers and convolutions with orthogonal kernels."""

import math
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.networks.convolution import Convolution

Activation = Callable[[tf.Tensor], tf.Tensor] | None
_RELU_GAIN = math.sqrt(2)


def leaky_relu(x: tf.Tensor) -> tf.Tensor:
    return tf.nn.leaky_relu(x, alpha=0.2)


class OrthogonalLayers:
    """Makes layers that each draw their own kernel, all from one seed.

    A Keras initialiser gives the same values whenever it is called, so layers that shared one
    would start equal.
    """

    def __init__(self, seed: int) -> None:
        self._seeds = np.random.default_rng(seed)

    def dense(
        self,
        name: str,
        units: int,
        activation: Activation = None,
        gain: float = _RELU_GAIN,
        **options: Any,
    ) -> keras.layers.Dense:
        return keras.layers.Dense(
            units, activation, kernel_initializer=self._initialiser(gain), name=name, **options
        )

    def conv(
        self,
        name: str,
        filters: int,
        size: int,
        stride: int,
        activation: Activation,
        **options: Any,
    ) -> Convolution:
        options |= {"kernel_initializer": self._initialiser(_RELU_GAIN), "name": name}
        return Convolution(filters, size, stride, activation=activation, **options)

    def _initialiser(self, gain: float) -> keras.initializers.Initializer:
        return keras.initializers.Orthogonal(gain, seed=int(self._seeds.integers(2**31 - 1)))
