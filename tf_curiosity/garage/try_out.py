"""Refusing, before a run is made, networks that training or an export would fail on."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError
from tf_curiosity.execution.graphs import blank_observations
from tf_curiosity.networks.inputs import action_size
from tf_curiosity.runs.progress import warn
from tf_curiosity.training.agent import Networks

_ROWS = 2


def blank_inputs(networks: Networks, spaces: Spaces) -> dict[str, Any]:
    """By role. Beside a policy, a Q-function takes actions too."""
    observations = blank_observations(spaces, _ROWS)
    both = [observations, tf.zeros((_ROWS, action_size(spaces.action_space)))]
    return {k: both if "policy" in networks and k != "policy" else observations for k in networks}


def try_out(networks: Networks, spaces: Spaces, jit_compile: bool) -> None:
    """This also builds them."""
    by_action = [(_ROWS, action_size(spaces.action_space))]
    for role, inputs in blank_inputs(networks, spaces).items():
        shapes = [(_ROWS, 1), (_ROWS,)] if isinstance(inputs, list) else by_action
        _check(role, networks[role], inputs, shapes, jit_compile)


def _check(
    role: str,
    network: keras.Model,
    inputs: Any,
    shapes: Sequence[tuple[int, ...]],
    jit_compile: bool,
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
