"""The factory from which every network gets its seeded layers."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.networks.convolution import Conv2D, Conv2DTranspose, Convolution

Seed = int | np.random.Generator | None  # None follows `keras.utils.set_random_seed`.
Encoder = Callable[[], keras.Layer]  # a user's, which makes a new layer at each call
leaky_relu = keras.activations.leaky_relu  # with a slope of 0.2

_FEWEST_WEIGHTS_TO_UNFUSE = 2**16


def seed_stream(seed: Seed) -> np.random.Generator:
    return np.random.default_rng(random.getrandbits(64) if seed is None else seed)


def orthogonal(gain: float = math.sqrt(2)) -> keras.Initializer:
    return keras.initializers.Orthogonal(gain)


class Layers:
    """Makes layers that each draw their own weights, all from one seed.

    `kernel` is the Keras initialiser, or its name, of those that are given none of their own.
    """

    def __init__(self, seed: Seed, kernel: Any = "glorot_uniform") -> None:
        self._seeds, self.kernel = seed_stream(seed), kernel

    def named(self, name: str, kernel: Any = None, bias: Any = "zeros") -> dict[str, Any]:
        """The keywords with which any Keras layer gets this name and freshly seeded weights."""
        return {
            "name": name,
            "kernel_initializer": self._seeded(kernel or self.kernel),
            "bias_initializer": self._seeded(bias),
        }

    def dense(self, name: str, units: int, activation: Any = None, **starts: Any) -> keras.Layer:
        return Dense(units, activation, **self.named(name, **starts))

    def convolutions(
        self,
        names: Sequence[str],
        filters: Sequence[int],
        windows: Sequence[tuple[int, int]],
        activation: Any,
        input_scale: float = 1.0,
        **starts: Any,
    ) -> list[keras.Layer]:
        """Without padding. A window is a size and a stride. The first layer scales its input."""
        return [
            Convolution(
                count,
                *window,
                input_scale=1.0 if index else input_scale,
                activation=activation,
                **self.named(name, **starts),
            )
            for index, (name, count, window) in enumerate(zip(names, filters, windows, strict=True))
        ]

    def down(self, name: str, filters: int, size: int, stride: int, **starts: Any) -> Conv2D:
        """Divides a picture's sides by `stride`."""
        return Conv2D(filters, size, stride, "same", "channels_last", **self.named(name, **starts))

    def up(self, name: str, filters: int, size: int, stride: int) -> Conv2DTranspose:
        """Multiplies a picture's sides by `stride`."""
        return Conv2DTranspose(
            filters, size, stride, "same", data_format="channels_last", **self.named(name)
        )

    def _seeded(self, identifier: Any) -> Any:
        """A Keras initialiser repeats its values, so layers that shared one would start equal."""
        given = keras.initializers.get(identifier)
        config = given.get_config() if isinstance(given, keras.Initializer) else {}
        if config.get("seed", 0) is not None:  # It draws nothing, or the user has seeded it.
            return given
        seed = int(self._seeds.integers(getattr(given, "seeds_below", 2**31 - 1)))
        return type(given).from_config(config | {"seed": seed})


@keras.saving.register_keras_serializable("tf_curiosity")
class Dense(keras.layers.Dense):
    """It keeps Keras's name, by which .keras files list their layers."""

    def matmul(self, inputs: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        return tf.matmul(inputs, kernel)

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        products = self.matmul(inputs, self.kernel)
        if math.prod(self.kernel.shape) < _FEWEST_WEIGHTS_TO_UNFUSE:
            return self.activation(products + self.bias)
        # oneDNN's fused product and bias is slower than the two apart. An extra axis prevents it.
        biased = tf.nn.bias_add(tf.expand_dims(products, 0), self.bias)
        return self.activation(tf.squeeze(biased, 0))


@keras.saving.register_keras_serializable("tf_curiosity")
class UnitColumns(keras.Initializer):
    """The originals' `normc`: normal draws, such that each output's weights have this length."""

    def __init__(self, length: float = 1.0, seed: int | None = None) -> None:
        self.length, self.seed = length, seed

    def __call__(self, shape: tuple[int, int], dtype: Any = None) -> np.ndarray:
        draws = np.random.default_rng(self.seed).standard_normal(shape, np.float32)
        return self.length * (draws / np.linalg.norm(draws, axis=0))

    def get_config(self) -> dict[str, Any]:
        return {"length": self.length, "seed": self.seed}
