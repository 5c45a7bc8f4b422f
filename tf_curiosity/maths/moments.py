"""Running means and variances."""

from typing import NamedTuple, Self

import numpy as np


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

    def merge(self, other: "Moments") -> "Moments":
        size = self.size + other.size
        shift = other.mean - self.mean
        squares = self.var * self.size + other.var * other.size
        squares += shift**2 * self.size * other.size / size
        return Moments(self.mean + shift * other.size / size, squares / size, size)
