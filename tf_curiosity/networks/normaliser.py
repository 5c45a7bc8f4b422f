"""Standardising by running statistics that are saved and exported with the weights."""

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.maths.moments import Moments

_ROWS_AT_ONCE = 128  # Bounds the float32 copy of the samples; the result is the same.


class RunningNormaliser(keras.Layer):
    """clip((x - mean) / √var), with no epsilon. Only `update` changes the statistics."""

    def __init__(self, shape: tuple[int, ...], clip: float) -> None:
        super().__init__(name="normaliser")
        self.clip = clip
        self.mean, self.var, self.count = (
            self.add_weight(
                value.shape, value, "float64", trainable=False, autocast=False, name=name
            )
            for name, value in zip(("mean", "var", "count"), Moments.prior(shape), strict=True)
        )

    def update(self, samples: np.ndarray) -> None:
        variables = self.mean, self.var, self.count
        moments = Moments(*(variable.numpy() for variable in variables))
        for start in range(0, len(samples), _ROWS_AT_ONCE):
            moments = moments.merge(Moments.of(samples[start : start + _ROWS_AT_ONCE]))
        for variable, value in zip(variables, moments, strict=True):
            variable.assign(value)

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        mean, std = tf.cast(self.mean, tf.float32), tf.cast(tf.sqrt(self.var), tf.float32)
        return tf.clip_by_value((tf.cast(inputs, tf.float32) - mean) / std, -self.clip, self.clip)
