"""Max pooling whose gradient XLA computes on a GPU with --deterministic too."""

import functools
import itertools

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.networks.convolution import padded
from tf_curiosity.process.machine import on_gpu_path


class MaxPooling2D(keras.layers.MaxPooling2D):
    """Channels last. It keeps Keras's name, by which .keras files list their layers."""

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        if not on_gpu_path():
            return super().call(inputs)
        if self.padding == "same":
            inputs = padded(inputs, self.pool_size, self.strides, -np.inf)
        rows, columns = (
            [slice(start, start + side - size + 1, stride) for start in range(size)]
            for side, size, stride in zip(
                inputs.shape[1:3], self.pool_size, self.strides, strict=True
            )
        )
        # Of equal values the first gets the gradient, in `maximum` as in TensorFlow's pooling.
        places = itertools.product(rows, columns)
        return functools.reduce(tf.maximum, (inputs[:, row, column] for row, column in places))
