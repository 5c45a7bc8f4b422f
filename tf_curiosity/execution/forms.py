"""Faster forms of a model: twins that share its variables, and compute in another way.

The model itself never changes, so exports stay plain.
"""

import functools
import types
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import keras
import tensorflow as tf

from tf_curiosity.execution import convolutions
from tf_curiosity.networks.convolution import Conv2D, Conv2DTranspose, Convolution
from tf_curiosity.networks.layers import Dense
from tf_curiosity.networks.model import Model
from tf_curiosity.networks.stack import Stack
from tf_curiosity.process.machine import on_gpu_path

M = TypeVar("M", bound=keras.Layer)
Methods = dict[str, Callable[..., tf.Tensor]]

_NARROWEST_HIDDEN = 64


def for_rollouts(model: M, precision: str = "float32") -> M:
    """On a CPU its convolutions take the forms in `convolutions.py`.

    The factors and results of its large products are rounded to `precision`. Variables,
    activations and the narrow heads for actions and values stay in float32.
    """
    dtype = tf.as_dtype(precision)

    def methods(layer: keras.Layer) -> Methods:
        if not on_gpu_path() and (quicker := convolutions.quicker_methods(layer, dtype)):
            return quicker
        if isinstance(layer, Convolution):
            return {"convolution_op": _rounded(layer.convolution_op, dtype)}
        if isinstance(layer, Dense) and min(layer.kernel.shape) >= _NARROWEST_HIDDEN:
            return {"matmul": _rounded(layer.matmul, dtype)}
        return {}

    return _twin(model, methods)


def doubled(batch: Sequence[Any]) -> Sequence[Any]:
    """Observations and their companions, twice if they are one picture: see `convolve`."""
    rows, *shape = batch[0].shape
    if rows > 1 or len(shape) < 2:
        return batch
    return tf.nest.map_structure(lambda x: tf.concat([x, x], axis=0), batch)


def for_doubled_batches(model: M) -> M:
    """It gets its batches from `doubled`, and so need not cut pictures in halves."""

    def methods(layer: keras.Layer) -> Methods:
        if not isinstance(layer, Conv2D):
            return {}
        whole = functools.partial(keras.layers.Conv2D.convolution_op, layer)
        return {"convolution_op": whole}

    return _twin(model, methods)


def _twin(model: M, methods: Callable[[keras.Layer], Methods]) -> M:
    """A copy of our models and layers within it, in which each has the methods given for it."""
    twins: dict[int, keras.Layer] = {}

    def copy(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(copy, value))
        if isinstance(value, types.MethodType) and isinstance(value.__self__, Model):
            return types.MethodType(value.__func__, copy(value.__self__))
        if not isinstance(value, Model | Stack | Conv2D | Conv2DTranspose | Dense):
            return value
        if id(value) not in twins:
            twin: Any = object.__new__(type(value))
            twins[id(value)] = twin
            vars(twin).update({name: copy(each) for name, each in vars(value).items()})
            vars(twin).update(methods(twin) if value.weights else {})
        return twins[id(value)]

    return copy(model)


def _rounded(multiply: Callable[..., tf.Tensor], dtype: tf.DType) -> Callable[..., tf.Tensor]:
    return lambda *factors: tf.cast(multiply(*(tf.cast(x, dtype) for x in factors)), tf.float32)
