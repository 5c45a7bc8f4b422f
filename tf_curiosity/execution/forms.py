"""Faster forms of a model: twins that share its variables, and compute in another way.

The model itself never changes, so acting and exports stay plain.
"""

import functools
import itertools
import types
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import keras
import tensorflow as tf

from tf_curiosity.execution.patches import convolve_changes
from tf_curiosity.execution.subpixels import transposed_window
from tf_curiosity.execution.winograd import Winograd
from tf_curiosity.networks.convolution import Conv2D, Conv2DTranspose, Convolution
from tf_curiosity.networks.layers import Dense
from tf_curiosity.networks.model import Model
from tf_curiosity.networks.stack import Stack
from tf_curiosity.process.machine import on_gpu_path

M = TypeVar("M", bound=keras.Layer)
Methods = dict[str, Callable[..., tf.Tensor]]

_NARROWEST_HIDDEN = 64


def for_rollouts(model: M, precision: str = "float32") -> M:
    """On a CPU it convolves only what differs from the picture before, or in Winograd's tiles.

    The factors and results of its large products are rounded to `precision`. Variables,
    activations and the narrow heads for actions and values stay in float32.
    """
    dtype = tf.as_dtype(precision)

    def methods(layer: keras.Layer) -> Methods:
        if isinstance(layer, Stack) and not on_gpu_path():
            return {"call": functools.partial(_on_changes, layer.layers, dtype)}
        if isinstance(layer, Conv2D) and dtype == tf.float32 and not on_gpu_path():
            return {"convolution_op": functools.partial(_in_tiles, layer)}
        if isinstance(layer, Conv2DTranspose) and not on_gpu_path():
            return {
                "call": functools.partial(_transposed_in_tiles, layer),
                "within": functools.partial(_by_subpixels, layer),
            }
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


def _on_changes(
    layers: Sequence[keras.Layer], dtype: tf.DType, inputs: tf.Tensor, **_: Any
) -> tf.Tensor:
    first = list(itertools.takewhile(lambda layer: isinstance(layer, Convolution), layers))
    # By the third layer, most patches have changed.
    if (
        len(first) > 2
        and dtype == tf.float32
        and _tiles(first[-1], _shape_after(first[:-1], inputs))
    ):
        first.pop()
    outputs = convolve_changes(first, inputs, dtype) if first else tf.cast(inputs, tf.float32)
    for layer in layers[len(first) :]:
        outputs = layer(outputs)
    return outputs


def _shape_after(layers: Sequence[keras.Layer], inputs: tf.Tensor) -> Sequence[int]:
    return functools.reduce(lambda x, layer: layer.compute_output_shape(x), layers, inputs.shape)


def _tiles(layer: keras.Layer, input_shape: Sequence[int]) -> Winograd | None:
    """The layer's convolution in Winograd's form, if that is the quicker."""
    shapes = input_shape, layer.compute_output_shape(input_shape)
    wide, narrow = shapes[::-1] if isinstance(layer, Conv2DTranspose) else shapes
    tiles = Winograd(wide[1:3], narrow[1:3], layer.kernel_size, layer.strides)
    return tiles if tiles.pays(wide[3], narrow[3]) else None


def _in_tiles(layer: Conv2D, inputs: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    if tiles := _tiles(layer, inputs.shape):
        return tiles.convolve(inputs, kernel)
    return Conv2D.convolution_op(layer, inputs, kernel)


def _transposed_in_tiles(layer: Conv2DTranspose, inputs: tf.Tensor) -> tf.Tensor:
    if tiles := _tiles(layer, inputs.shape):
        return layer.activation(tiles.convolve_transposed(inputs, layer.kernel) + layer.bias)
    return Conv2DTranspose.call(layer, inputs)


def _by_subpixels(layer: Conv2DTranspose, inputs: tf.Tensor, window: Sequence[slice]) -> tf.Tensor:
    products = transposed_window(inputs, layer.kernel.value, layer.strides[0], window)
    return layer.activation(products + layer.bias)
