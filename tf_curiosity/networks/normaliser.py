"""Standardising by statistics that are saved and exported with the weights."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.maths.moments import Moments
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.process.ranks import ranks

_ROWS_AT_ONCE = 128  # Bounds the float32 copy of the samples; the result is the same.
_CLIP = 5.0


class _Statistics(keras.Layer):
    """Running moments in float64. A pass never changes them."""

    def __init__(self, start: Moments) -> None:
        super().__init__(name="normaliser")
        self.mean, self.var, self.count = (
            self.add_weight(
                value.shape, value, "float64", trainable=False, autocast=False, name=name
            )
            for name, value in zip(("mean", "var", "count"), start, strict=True)
        )

    def update(self, samples: np.ndarray) -> None:
        moments = self.moments()
        for start in range(0, len(samples), _ROWS_AT_ONCE):
            moments = moments.merge(Moments.of(samples[start : start + _ROWS_AT_ONCE]))
        self.assign(*moments)

    def moments(self) -> Moments:
        return Moments(self.mean.numpy(), self.var.numpy(), self.count.numpy())

    def assign(self, mean: np.ndarray, var: np.ndarray, count: np.ndarray) -> None:
        for variable, value in (self.mean, mean), (self.var, var), (self.count, count):
            variable.assign(value)


class FrameNormaliser(_Statistics):
    """RND's: clip((x - mean) / √var, ±5), with no epsilon, by the statistics of single frames."""

    def __init__(self, observations: ObservationFormat, stacked_frames: bool) -> None:
        *sides, channels = observations.shape
        super().__init__(Moments.prior((*sides, 1 if stacked_frames else channels)))
        self.format, self.stacked_frames = observations, stacked_frames

    def observe(self, observations: np.ndarray) -> None:
        self.update(np.asarray(self.raw_frame(observations)))

    def raw_frame(self, observations: Any) -> Any:
        return self.format.newest_frame(observations, self.stacked_frames)

    def frame(self, observations: tf.Tensor) -> tf.Tensor:
        return standardise(self.raw_frame(observations), *self.mean_and_std())

    def all_frames(self, observations: tf.Tensor) -> tf.Tensor:
        return standardise(self.format.arrange(observations), *self.mean_and_std())

    def mean_and_std(self) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.cast(self.mean, tf.float32), tf.cast(tf.sqrt(self.var), tf.float32)


def frame_normalisers(model: keras.Layer) -> list[FrameNormaliser]:
    found, layers = {}, [model]
    for layer in layers:
        layers += getattr(layer, "layers", [])
        if isinstance(layer, FrameNormaliser):
            found[id(layer)] = layer
    return list(found.values())


@contextlib.contextmanager
def pooling(normalisers: Sequence[FrameNormaliser]) -> Iterator[None]:
    """What they observe within this, they have observed on every rank afterwards."""
    before = [each.moments() for each in normalisers if ranks().count > 1]
    yield
    for normaliser, earlier in zip(normalisers, before, strict=False):
        normaliser.assign(*normaliser.moments().pooled(earlier))


def standardise(frames: tf.Tensor, mean: tf.Tensor, std: tf.Tensor) -> tf.Tensor:
    return tf.clip_by_value((tf.cast(frames, tf.float32) - mean) / std, -_CLIP, _CLIP)


def difference(values: tf.Tensor, mean: tf.Tensor) -> tf.Tensor:
    """`values - mean` in float32, as exact as in float64, in which TFLite has no arithmetic."""
    (rounded, rest), (of_mean, rest_of_mean) = _rounded_and_rest(values), _rounded_and_rest(mean)
    return (rounded - of_mean) + (rest - rest_of_mean)


def _rounded_and_rest(values: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    values = tf.convert_to_tensor(values)
    rounded = tf.cast(values, tf.float32)
    if values.dtype.size < 8 and values.dtype.is_floating:
        return rounded, tf.zeros_like(rounded)
    # Neighbouring floats have neighbouring bits, so this counts the units in the last place.
    bits = tf.bitcast(tf.cast(values, tf.float64), tf.int64)
    units = tf.cast(bits - tf.bitcast(tf.cast(rounded, tf.float64), tf.int64), tf.float32)
    # TFLite divides no int64. What was rounded up to a power of 2 has the exponent below it.
    below = tf.bitcast(tf.abs(rounded), tf.int32) - tf.cast(units < 0, tf.int32)
    exponent = tf.cast(below // 2**23, tf.float32) - 127
    return rounded, tf.sign(rounded) * units * 2.0 ** (exponent - 52)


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

    def wanted(self) -> int:
        """How many more samples it takes."""
        return max(self.limit - int(self.count.numpy()), 0)

    def update(self, samples: np.ndarray) -> None:
        if not (wanted := self.wanted()):
            return
        super().update(np.asarray(self.format.arrange(samples[:wanted])))
        std = np.sqrt(self.var.numpy())
        std = np.where(std > 1e-5 * np.abs(self.mean.numpy()), std, 0.0)  # Less is rounding.
        std = std.mean() if self.shares_std else std
        self.offset.assign(self.mean.numpy())
        self.std.assign(np.where(std > 0, std, 1.0))

    def call(self, raw: tf.Tensor) -> tf.Tensor:
        return (tf.cast(self.format.arrange(raw), tf.float32) - self.offset) / self.std


class ObsNorm(keras.Layer):
    """baselines' and the actor-critics' filter: running sums, and a deviation of at least 0.1.

    It updates in TensorFlow, as one model does so before every pass.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        name: str,
        demean: bool = True,
        destd: bool = True,
        clip: float | None = 10.0,
        sum_in: str = "float32",  # as the actor-critics add up a batch
    ) -> None:
        super().__init__(name=name)
        self._demean, self._destd, self._clip, self._sum_in = demean, destd, clip, sum_in
        starts = {"count": np.array(0.01), "sum": np.zeros(shape), "sum_sqr": np.full(shape, 0.01)}
        self.count, self.sum, self.sum_sqr = (
            self.add_weight(x.shape, x, "float64", trainable=False, autocast=False, name=name)
            for name, x in starts.items()
        )

    def update(self, samples: Any) -> None:
        """As in the originals, a flat array is samples of one number, which all features get."""
        samples = tf.cast(samples, self._sum_in)
        self.count.assign_add(tf.cast(tf.shape(samples)[0], tf.float64))
        for total, values in (self.sum, samples), (self.sum_sqr, tf.square(samples)):
            total.assign(total + tf.cast(tf.reduce_sum(values, axis=0), tf.float64))

    def mean_and_std(self) -> tuple[tf.Tensor, tf.Tensor]:
        mean = self.sum / self.count
        variance = tf.clip_by_value(self.sum_sqr / self.count - tf.square(mean), 0.01, 1e9)
        return tf.cast(mean, tf.float32), tf.cast(tf.sqrt(variance), tf.float32)

    def call(self, values: tf.Tensor) -> tf.Tensor:
        mean, std = self.mean_and_std()
        values = values - mean if self._demean else values
        values = values / std if self._destd else values
        return tf.clip_by_value(values, -self._clip, self._clip) if self._clip else values
