"""tfp's distributions over rows, and the plain tensors that describe them."""

from collections.abc import Sequence
from typing import TypeAlias

import tensorflow as tf
import tensorflow_probability as tfp

Distribution: TypeAlias = tfp.distributions.Distribution


def diagonal_normal(mean: tf.Tensor, std: tf.Tensor) -> Distribution:
    normal = tfp.distributions.Normal(mean, std)
    return tfp.distributions.Independent(normal, reinterpreted_batch_ndims=1)


def parameters(distribution: Distribution) -> tuple[tf.Tensor, ...]:
    """The logits, or the mean and the deviation, each by row."""
    if isinstance(distribution, tfp.distributions.Categorical):
        return (distribution.logits_parameter(),)
    mean, std = distribution.distribution.loc, distribution.distribution.scale
    return mean, tf.broadcast_to(std, tf.shape(mean))


def from_parameters(tensors: Sequence[tf.Tensor]) -> Distribution:
    if len(tensors) == 1:
        return tfp.distributions.Categorical(tensors[0])
    return diagonal_normal(*tensors)
