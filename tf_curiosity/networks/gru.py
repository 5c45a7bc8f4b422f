"""A GRU whose state is zeroed where an episode starts."""

from collections.abc import Callable

import keras
import tensorflow as tf

from tf_curiosity.networks.layers import Layers, orthogonal
from tf_curiosity.networks.model import Model
from tf_curiosity.networks.tensors import merge_axes, time_first

_Kernels = list[tf.Tensor]  # of the gates and of the candidate


class ResettingGru(Model):
    """h ← h·(1 - new);  m, r = sigmoid(mr[h, x]);  h ← m·h + (1 - m)·tanh(htil[r·h, x]).

    Keras's GRU cannot reset within a sequence, and initialises its matrices by block.
    """

    def __init__(self, layers: Layers, units: int, gate_bias: float) -> None:
        super().__init__(name="gru")
        self.units = units
        bias = keras.initializers.Constant(gate_bias)
        self.gates = layers.dense("mr", 2 * units, kernel=orthogonal(1.0), bias=bias)
        self.candidate = layers.dense("htil", units, kernel=orthogonal(1.0))

    def build(self, inputs_shape: tuple[int, ...]) -> None:
        for layer in self.gates, self.candidate:
            layer.build((None, self.units + inputs_shape[-1]))

    def call(self, inputs: tf.Tensor, news: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
        """The state after each step: [E, T, units] from [E, T, features], [E, T], [E, units]."""
        # A kernel's first rows read the state. The rest read the input, for all steps at once.
        kernels, drives = [], []
        for layer in self.gates, self.candidate:
            of_state, of_input = tf.split(layer.kernel, [self.units, inputs.shape[-1]])
            kernels.append(of_state)
            drives.append(tf.tensordot(inputs, of_input, 1) + layer.bias)
        drive = tf.concat(drives, axis=-1)
        keep = 1 - news[..., None]
        if inputs.shape[1] == 1:
            return _cell(state, drive[:, 0], keep[:, 0], kernels)[:, None]
        return time_first(_unroll(state, time_first(drive), time_first(keep), kernels))


def _cell(state: tf.Tensor, drive: tf.Tensor, keep: tf.Tensor, kernels: _Kernels) -> tf.Tensor:
    units = state.shape[-1]
    gate_drive, candidate_drive = tf.split(drive, [2 * units, units], axis=-1)
    state = state * keep
    memory, reset = tf.split(tf.sigmoid(state @ kernels[0] + gate_drive), 2, axis=-1)
    candidate = tf.tanh((reset * state) @ kernels[1] + candidate_drive)
    return memory * state + (1 - memory) * candidate


def _unroll(state: tf.Tensor, drive: tf.Tensor, keep: tf.Tensor, kernels: _Kernels) -> tf.Tensor:
    """Run the cell over a sequence, time first. No gradient reaches the initial state.

    Plain backpropagation would form the kernels' gradient step by step, which costs more than
    the rest together. So the loops carry only states and their gradients, and one batched call
    of the cell, from the states that they found, gives the gradients of everything else.
    """
    constants = tf.nest.map_structure(tf.stop_gradient, (drive, keep, kernels))
    previous = tf.stop_gradient(_previous_states(tf.stop_gradient(state), *constants))

    @tf.custom_gradient
    def through_time(states: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        return tf.identity(states), lambda direct: _state_gradients(direct, previous, *constants)

    states = _cell(merge_axes(previous), merge_axes(drive), merge_axes(keep), kernels)
    return through_time(tf.reshape(states, tf.shape(previous)))


@tf.function(jit_compile=True, autograph=False)
def _previous_states(
    state: tf.Tensor, drive: tf.Tensor, keep: tf.Tensor, kernels: _Kernels
) -> tf.Tensor:
    states = tf.scan(lambda h, step: _cell(h, step[0], step[1], kernels), (drive, keep), state)
    return tf.concat([state[None], states[:-1]], axis=0)


@tf.function(jit_compile=True, autograph=False)
def _state_gradients(
    direct: tf.Tensor, previous: tf.Tensor, drive: tf.Tensor, keep: tf.Tensor, kernels: _Kernels
) -> tf.Tensor:
    """Add to each state's direct gradient what flows back to it from the later steps."""

    def step_back(from_later: tf.Tensor, step: tuple[tf.Tensor, ...]) -> tf.Tensor:
        step_direct, state, step_drive, step_keep = step
        with tf.GradientTape() as tape:
            tape.watch(state)
            next_state = _cell(state, step_drive, step_keep, kernels)
        return tape.gradient(next_state, state, output_gradients=step_direct + from_later)

    nothing = tf.zeros_like(direct[0])
    passed_back = tf.scan(step_back, (direct, previous, drive, keep), nothing, reverse=True)
    return direct + tf.concat([passed_back[1:], nothing[None]], axis=0)
