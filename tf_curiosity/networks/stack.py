"""Layers that run one after another, and the savings that an update may make in them."""

import contextlib
import contextvars
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_curiosity.machine import on_gpu_path
from tf_curiosity.networks.convolution import Convolution
from tf_curiosity.networks.patches import convolve_changes

_SPARSE_LAYERS = 2  # A third layer's patch covers half of the screen, and so nearly always changes.
_in_update = contextvars.ContextVar("in_update", default=False)


@contextlib.contextmanager
def similar_pictures() -> Iterator[None]:
    """What is traced within this convolves only changes. Exports and acting stay plain."""
    token = _in_update.set(not on_gpu_path())
    try:
        yield
    finally:
        _in_update.reset(token)


def run_layers(layers: Sequence[keras.Layer], inputs: tf.Tensor) -> tf.Tensor:
    """From inputs of any dtype."""
    if _saves_work(layers):
        inputs, layers = convolve_changes(layers[:_SPARSE_LAYERS], inputs), layers[_SPARSE_LAYERS:]
    outputs = tf.cast(inputs, tf.float32)
    for layer in layers:
        outputs = layer(outputs)
    return outputs


class Stack(keras.Sequential):
    def call(self, inputs: tf.Tensor, training: Any = None, mask: Any = None) -> tf.Tensor:
        if _saves_work(self.layers):
            return run_layers(self.layers, inputs)
        return super().call(inputs, training, mask)


def _saves_work(layers: Sequence[keras.Layer]) -> bool:
    return _in_update.get() and all(isinstance(x, Convolution) for x in layers[:_SPARSE_LAYERS])
