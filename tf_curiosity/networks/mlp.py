"""garage's multilayer perceptron."""

import math
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tf_curiosity.errors import UserError
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Layers, Seed
from tf_curiosity.networks.model import Model


def as_floats(observations: ObservationFormat, raw: tf.Tensor) -> tf.Tensor:
    values = tf.cast(observations.arrange(raw), tf.float32)
    return values / divisor(observations) if divisor(observations) > 1 else values


def divisor(observations: ObservationFormat) -> int:
    return 255 if observations.is_picture and observations.is_bytes else 1


def as_vectors(observations: ObservationFormat, raw: tf.Tensor) -> tf.Tensor:
    return tf.reshape(as_floats(observations, raw), (-1, math.prod(observations.shape)))


class Mlp(Model):
    """Flattens its input. A second input joins the features that enter layer `merge_layer`."""

    def __init__(
        self,
        name: str,
        output_size: int,
        seed: Seed,
        *,
        hidden_sizes: Sequence[int],
        hidden_nonlinearity: Any = "relu",
        output_nonlinearity: Any = None,
        hidden_w_init: Any = "glorot_uniform",
        hidden_b_init: Any = "zeros",
        output_w_init: Any = "glorot_uniform",
        output_b_init: Any = "zeros",
        merge_layer: int = 0,
        layer_normalization: bool = False,
    ) -> None:
        if layer_normalization:
            raise UserError(
                "garage's layer_normalization is broken; give a Keras model that has it."
            )
        super().__init__(name=name)
        layers, hidden = Layers(seed), {"kernel": hidden_w_init, "bias": hidden_b_init}
        self.stack = [
            layers.dense(f"hidden_{index}", units, hidden_nonlinearity, **hidden)
            for index, units in enumerate(hidden_sizes)
        ]
        self.stack.append(
            layers.dense(
                "output", output_size, output_nonlinearity, kernel=output_w_init, bias=output_b_init
            )
        )
        self._merge_layer = merge_layer % len(self.stack)

    def call(self, inputs: tf.Tensor, merged: tf.Tensor | None = None) -> tf.Tensor:
        features = tf.reshape(inputs, (-1, inputs.shape[1:].num_elements()))
        for index, layer in enumerate(self.stack):
            if merged is not None and index == self._merge_layer:
                features = tf.concat([features, merged], axis=1)
            features = layer(features)
        return features
