"""garage's multilayer perceptron, and its way of initialising layers."""

import math
import random
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.errors import UserError
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.process.machine import set_up_gpus

Seed = int | np.random.Generator | None  # None follows `keras.utils.set_random_seed`.


def seed_stream(seed: Seed) -> np.random.Generator:
    return np.random.default_rng(random.getrandbits(64) if seed is None else seed)


def initialiser(identifier: Any, seeds: np.random.Generator) -> Any:
    """One for a single variable: layers that shared a Keras initialiser would start equal."""
    given = keras.initializers.get(identifier)
    config = given.get_config() if isinstance(given, keras.initializers.Initializer) else {}
    if config.get("seed", 0) is not None:  # It draws nothing, or the user has seeded it.
        return given
    return type(given).from_config(config | {"seed": int(seeds.integers(2**31 - 1))})


def as_floats(observations: ObservationFormat, raw: tf.Tensor) -> tf.Tensor:
    values = tf.cast(observations.arrange(raw), tf.float32)
    return values / 255 if observations.is_picture and observations.is_bytes else values


def as_vectors(observations: ObservationFormat, raw: tf.Tensor) -> tf.Tensor:
    return tf.reshape(as_floats(observations, raw), (-1, math.prod(observations.shape)))


class Mlp(keras.Model):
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
        set_up_gpus()  # Before the first variable of a baseline, which is no `Model`.
        super().__init__(name=name)
        seeds = seed_stream(seed)

        def dense(name: str, units: int, activation: Any, w_init: Any, b_init: Any) -> keras.Layer:
            return keras.layers.Dense(
                units,
                activation,
                kernel_initializer=initialiser(w_init, seeds),
                bias_initializer=initialiser(b_init, seeds),
                name=name,
            )

        self.stack = [
            *(
                dense(f"hidden_{i}", units, hidden_nonlinearity, hidden_w_init, hidden_b_init)
                for i, units in enumerate(hidden_sizes)
            ),
            dense("output", output_size, output_nonlinearity, output_w_init, output_b_init),
        ]
        self._merge_layer = merge_layer % len(self.stack)

    def call(self, inputs: tf.Tensor, merged: tf.Tensor | None = None) -> tf.Tensor:
        features = tf.reshape(inputs, (-1, inputs.shape[1:].num_elements()))
        for index, layer in enumerate(self.stack):
            if merged is not None and index == self._merge_layer:
                features = tf.concat([features, merged], axis=1)
            features = layer(features)
        return features
