"""Telling what a model computes from its graph, whatever its class."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tf_curiosity.envs.spaces import Spaces, observation_dtype
from tf_curiosity.networks.distributions import parameters
from tf_curiosity.networks.weights import named_variables


def blank_observations(spaces: Spaces, rows: int = 2) -> tf.Tensor:
    """A batch to trace on, with the dtype that garage's samplers give."""
    space = spaces.observation_space
    return tf.zeros((rows, *space.shape), observation_dtype(space))


def computation(model: keras.Model, *inputs: Any, call: Callable[..., Any] | None = None) -> Any:
    """A value that is equal for two models if they run the same ops on like-named variables.

    `call` is another function of the model's variables, to trace in the place of its own.
    """

    def outputs(*inputs: Any) -> Any:
        result = (call or model)(*inputs)
        return result if tf.is_tensor(result) else parameters(result)

    graph = tf.function(outputs, autograph=False).get_concrete_function(*inputs).graph
    variables = named_variables(model, "model")
    names = {id(variable.value.handle): name for name, variable in variables.items()}
    places = {op: place for place, op in enumerate(graph.get_operations())}
    ops = [
        (
            op.type,
            [(places[tensor.op], tensor.value_index) for tensor in op.inputs],
            {key: value for key, value in op.node_def.attr.items() if not key.startswith("_")},
        )
        for op in places
    ]
    # Any other captured tensor may hold anything, so it equals only itself.
    read = [names.get(id(tensor), id(tensor)) for tensor in graph.external_captures]
    return ops, read, {name: (each.shape, each.trainable) for name, each in variables.items()}
