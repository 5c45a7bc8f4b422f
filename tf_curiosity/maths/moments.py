"""Running means and variances."""

import functools
from typing import Any, NamedTuple, Self

import numpy as np

from tf_curiosity.process.ranks import ranks


class Moments(NamedTuple):
    """The mean and population variance of `size` samples, in float64."""

    mean: np.ndarray
    var: np.ndarray
    size: np.ndarray

    @classmethod
    def prior(cls, shape: tuple[int, ...] = ()) -> Self:
        """Where running statistics start. It keeps a constant's variance above zero."""
        return cls(np.zeros(shape), np.ones(shape), np.array(1e-4))

    @classmethod
    def of(cls, samples: np.ndarray) -> Self:
        """Over the first axis, computed in float32 as the originals do."""
        samples = samples.astype(np.float32)
        moments = samples.mean(axis=0), samples.var(axis=0), len(samples)
        return cls(*(np.asarray(moment, np.float64) for moment in moments))

    def pooled(self, before: "Moments") -> "Moments":
        """These are `before` with this rank's further samples. Gives it with every rank's."""
        if (count := ranks().count) == 1:
            return self
        everyone = functools.reduce(
            Moments.merge, (Moments(*each) for each in ranks().gather(self))
        )
        # That has counted `before` once for each rank. A negative size takes samples away.
        return everyone.merge(before._replace(size=(1 - count) * before.size))

    def merge(self, other: "Moments") -> "Moments":
        size = self.size + other.size
        shift = other.mean - self.mean
        squares = self.var * self.size + other.var * other.size
        squares += shift**2 * self.size * other.size / size
        return Moments(self.mean + shift * other.size / size, squares / size, size)


def mean_and_variance(samples: np.ndarray) -> tuple[Any, Any]:
    """Over the samples of all ranks, which have as many each."""
    means, variances = np.transpose(ranks().gather([samples.mean(), samples.var()]))
    return means.mean(), variances.mean() + means.var()


def standardised(samples: np.ndarray) -> np.ndarray:
    """With mean 0 and deviation 1 over the samples of all ranks."""
    mean, variance = mean_and_variance(samples)
    return (samples - mean) / (np.sqrt(variance) + 1e-7)
