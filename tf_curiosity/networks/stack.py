"""Running layers one after another, the first convolutions perhaps only on what has changed."""

import contextlib
import contextvars
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_curiosity.execution.patches import convolve_changes
from tf_curiosity.networks.convolution import Convolution
from tf_curiosity.process.machine import on_gpu_path

_pictures_are_similar = contextvars.ContextVar("similar_pictures", default=False)


@contextlib.contextmanager
def similar_pictures() -> Iterator[None]:
    """What is traced within this convolves only changes. Exports and acting stay plain."""
    token = _pictures_are_similar.set(not on_gpu_path())
    try:
        yield
    finally:
        _pictures_are_similar.reset(token)


def run_layers(layers: Sequence[keras.Layer], inputs: tf.Tensor) -> tf.Tensor:
    """From inputs of any dtype."""
    if first := _on_changes(layers):
        inputs = convolve_changes(first, inputs)
    outputs = tf.cast(inputs, tf.float32)
    for layer in layers[len(first) :]:
        outputs = layer(outputs)
    return outputs


class Stack(keras.Sequential):
    def call(self, inputs: tf.Tensor, training: Any = None, mask: Any = None) -> tf.Tensor:
        if _on_changes(self.layers):
            return run_layers(self.layers, inputs)
        return super().call(inputs, training, mask)


def _on_changes(layers: Sequence[keras.Layer]) -> list[Convolution]:
    leading = itertools.takewhile(lambda layer: isinstance(layer, Convolution), layers)
    return list(leading) if _pictures_are_similar.get() else []
