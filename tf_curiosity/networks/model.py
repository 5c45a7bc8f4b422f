"""The base of this package's Keras models."""

import keras


class Model(keras.Model):
    def build(self, input_shape: object) -> None:
        """Else Keras runs `call` once more to learn its shapes, and warns of layers it skips."""
