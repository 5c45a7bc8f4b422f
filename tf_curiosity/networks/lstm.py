"""baselines' LSTM, whose state is zeroed where an episode starts."""

import keras
import tensorflow as tf

from tf_curiosity.networks.layers import Layers, orthogonal
from tf_curiosity.networks.model import Model


class ResettingLstm(Model):
    """Its state is the cell and then the output. The gates come in the order i, f, o, u.

    With `layer_norm`, both products and the cell are normalised, as in baselines' `lnlstm`.
    """

    def __init__(self, layers: Layers, units: int, layer_norm: bool = False) -> None:
        super().__init__(name="lstm")
        self.units = units
        self.of_input, self.of_state = (
            keras.layers.Dense(4 * units, use_bias=False, **layers.named(name, orthogonal(1.0)))
            for name in ("wx", "wh")
        )
        self.bias = self.add_weight((4 * units,), "zeros", name="b")
        self.norms = [
            keras.layers.LayerNormalization(epsilon=1e-5, name=f"norm_{name}")
            if layer_norm
            else keras.layers.Identity(name=name)
            for name in "xhc"
        ]

    def call(
        self, inputs: tf.Tensor, news: tf.Tensor, state: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The outputs [E, T, units] and the last state, from [E, T, features], [E, T], a state."""
        drives = self.norms[0](self.of_input(inputs)) + self.bias
        if inputs.shape[1] == 1:
            state = self._step(state, (drives[:, 0], news[:, 0]))
            return state[:, None, self.units :], state
        time_first = tf.transpose(drives, [1, 0, 2]), tf.transpose(news)
        states = tf.scan(self._step, time_first, state)
        return tf.transpose(states[..., self.units :], [1, 0, 2]), states[-1]

    def _step(self, state: tf.Tensor, step: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        drive, new = step
        cell, output = tf.split(state * (1 - new[:, None]), 2, axis=-1)
        i, f, o, u = tf.split(drive + self.norms[1](self.of_state(output)), 4, axis=-1)
        cell = tf.sigmoid(f) * cell + tf.sigmoid(i) * tf.tanh(u)
        return tf.concat([cell, tf.sigmoid(o) * tf.tanh(self.norms[2](cell))], axis=-1)
