"""The initialisers of the PyTorch actor-critics, and their order of flat features."""

import dataclasses
import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.networks.layers import UnitColumns


@keras.saving.register_keras_serializable("tf_curiosity")
class UnitRows(UnitColumns):
    """PyTorch's kernels are ours, transposed."""

    seeds_below = 2**31  # With another bound, a --seed would give other weights.


@keras.saving.register_keras_serializable("tf_curiosity")
@dataclasses.dataclass
class TorchOrthogonal(keras.Initializer):
    """PyTorch 0.2 fills only a `square`, so that a unit reads only the first inputs."""

    square: bool
    gain: float = 1.0
    seed: int | None = None

    def __call__(self, shape: tuple[int, ...], dtype: Any = None) -> np.ndarray:
        *window, inputs, units = shape
        fan_in = inputs * math.prod(window)
        filled = min(fan_in, units) if self.square else fan_in
        draws = keras.initializers.Orthogonal(self.gain, self.seed)((filled, units))
        matrix = np.pad(draws, [(0, fan_in - filled), (0, 0)])
        return np.moveaxis(matrix.reshape(inputs, *window, units), 0, -2)

    def times(self, gain: float) -> "TorchOrthogonal":
        return dataclasses.replace(self, gain=gain)

    def get_config(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def flatten_channels_first(features: tf.Tensor) -> tf.Tensor:
    """In PyTorch's order, so that the next kernel is the original's, transposed."""
    last = len(features.shape) - 1
    moved = tf.transpose(features, [0, last, *range(1, last)])
    return tf.reshape(moved, (-1, math.prod(features.shape[1:])))


def torch_default(fan_in: int) -> dict[str, keras.Initializer]:
    """The starts of a layer's kernel and bias."""
    bound = fan_in**-0.5
    return dict.fromkeys(("kernel", "bias"), keras.initializers.RandomUniform(-bound, bound))
