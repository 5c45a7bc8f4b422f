"""The base of this package's Keras models."""

from typing import Any

import keras

from tf_curiosity.process.machine import set_up_gpus


class Model(keras.Model):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        set_up_gpus()  # A script may never call `train`, and the first variable fixes the memory.
        super().__init__(*arguments, **keywords)

    def build(self, input_shape: object) -> None:
        """Else Keras runs `call` once more to learn its shapes, and warns of layers it skips."""
