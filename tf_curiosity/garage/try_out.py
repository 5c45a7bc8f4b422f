"""Refusing, before a run is made, networks that training or an export would fail on."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tf_curiosity.envs.spaces import Spaces, observation_dtype
from tf_curiosity.errors import UserError
from tf_curiosity.networks.inputs import action_size
from tf_curiosity.runs.progress import warn
from tf_curiosity.training.agent import Networks

_ROWS = 2


def try_out(networks: Networks, spaces: Spaces, jit_compile: bool) -> None:
    """This also builds them."""
    seen, size = spaces.observation_space, action_size(spaces.action_space)
    observations = tf.zeros((_ROWS, *seen.shape), observation_dtype(seen))
    for role, network in networks.items():
        if "policy" in networks and role != "policy":
            inputs = [observations, tf.zeros((_ROWS, size))]
            _check(role, network, inputs, [(_ROWS, 1), (_ROWS,)], jit_compile)
        else:
            _check(role, network, observations, [(_ROWS, size)], jit_compile)


def _check(
    role: str, network: keras.Model, inputs: Any, shapes: list[tuple[int, ...]], jit_compile: bool
) -> None:
    def attempt(function: Callable[[Any], tf.Tensor], fix: str) -> tf.Tensor:
        try:
            return tf.convert_to_tensor(function(inputs))
        except Exception as error:
            reason = " ".join(str(error).split())[:300]
            raise UserError(f"{role} raised {type(error).__name__} ({reason}); {fix}.") from error

    specs = tf.nest.map_structure(lambda x: tf.TensorSpec((None, *x.shape[1:]), x.dtype), inputs)
    output = attempt(network, f"it must take {tf.nest.map_structure(lambda x: x.shape, specs)}")
    if output.dtype != tf.float32 or tuple(output.shape) not in shapes:
        raise UserError(
            f"{role} gives {output.dtype.name} {output.shape} for a batch of {_ROWS}; it must give "
            f"float32 {shapes[0]}."
        )
    traced = tf.function(lambda x: network(x), [specs], autograph=False)
    attempt(traced, "it must run in a graph, on a batch of any size")
    if jit_compile:
        attempt(tf.function(traced, jit_compile=True), "XLA fails on it, so give jit_compile=False")
    if network.losses or network.non_trainable_variables:
        warn(f"{role} runs as in inference: any dropout, batch norm or regulariser stays idle.")
