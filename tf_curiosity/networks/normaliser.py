"""Standardising by statistics that are saved and exported with the weights."""

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.maths.moments import Moments
from tf_curiosity.networks.inputs import ObservationFormat

_ROWS_AT_ONCE = 128  # Bounds the float32 copy of the samples; the result is the same.


class _Statistics(keras.Layer):
    """Running moments in float64. Only `update` changes them."""

    def __init__(self, start: Moments) -> None:
        super().__init__(name="normaliser")
        self.mean, self.var, self.count = (
            self.add_weight(
                value.shape, value, "float64", trainable=False, autocast=False, name=name
            )
            for name, value in zip(("mean", "var", "count"), start, strict=True)
        )

    def update(self, samples: np.ndarray) -> None:
        variables = self.mean, self.var, self.count
        moments = Moments(*(variable.numpy() for variable in variables))
        for start in range(0, len(samples), _ROWS_AT_ONCE):
            moments = moments.merge(Moments.of(samples[start : start + _ROWS_AT_ONCE]))
        for variable, value in zip(variables, moments, strict=True):
            variable.assign(value)


class RunningNormaliser(_Statistics):
    """RND's: clip((x - mean) / √var), with no epsilon."""

    def __init__(self, shape: tuple[int, ...], clip: float) -> None:
        super().__init__(Moments.prior(shape))
        self.clip = clip

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        mean, std = tf.cast(self.mean, tf.float32), tf.cast(tf.sqrt(self.var), tf.float32)
        return tf.clip_by_value((tf.cast(inputs, tf.float32) - mean) / std, -self.clip, self.clip)


class FixedNormaliser(_Statistics):
    """Curiosity's: (x - offset) / std of raw observations, from the first `limit` that it sees.

    As in the original, all pixels share one std, the mean of their own, and nothing is clipped.
    A vector's elements have different units, so each keeps its own.
    """

    def __init__(self, observations: ObservationFormat, limit: int) -> None:
        shape = observations.shape
        super().__init__(Moments(np.zeros(shape), np.zeros(shape), np.array(0.0)))
        self.format, self.limit = observations, limit
        self.shares_std = observations.is_picture or observations.is_one_hot
        self.offset = self.add_weight(shape, "zeros", trainable=False, name="offset")
        self.std = self.add_weight(
            () if self.shares_std else shape, "ones", trainable=False, name="std"
        )

    def update(self, samples: np.ndarray) -> None:
        if (wanted := self.limit - int(self.count.numpy())) <= 0:
            return
        super().update(np.asarray(self.format.arrange(samples[:wanted])))
        std = np.sqrt(self.var.numpy())
        std = np.where(std > 1e-5 * np.abs(self.mean.numpy()), std, 0.0)  # Less is rounding.
        std = std.mean() if self.shares_std else std
        self.offset.assign(self.mean.numpy())
        self.std.assign(np.where(std > 0, std, 1.0))

    def call(self, raw: tf.Tensor) -> tf.Tensor:
        return (tf.cast(self.format.arrange(raw), tf.float32) - self.offset) / self.std
