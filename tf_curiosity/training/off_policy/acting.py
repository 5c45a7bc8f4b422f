"""A policy's greedy actions for the sampler, in the quickest way that its kind allows.

Any call into TensorFlow takes 90 µs, in which NumPy runs a small MLP several times over.
"""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.execution.compiling import compile_for_arrays
from tf_curiosity.execution.forms import doubled
from tf_curiosity.execution.graphs import blank_observations, computation
from tf_curiosity.networks.mlp import Mlp, as_floats
from tf_curiosity.training.off_policy.agent import GreedyAgent

Act = Callable[[np.ndarray], np.ndarray]
_ACTIVATIONS: dict[Any, Act] = {
    keras.activations.linear: np.asarray,
    **dict.fromkeys((keras.activations.relu, tf.nn.relu), lambda x: np.maximum(x, 0)),
    **dict.fromkeys((keras.activations.tanh, tf.nn.tanh), np.tanh),
}
_MOST_WEIGHTS = 50_000  # Beyond these, the call no longer matters.


def acting(agent: GreedyAgent, jit_compile: bool) -> Callable[[], Act]:
    """Gives a function that gives the policy as it stands, for use until the weights change."""
    mlp = _plain_mlp(agent)
    if mlp is None:
        act = compile_for_arrays(lambda x: agent.policy(*doubled([x]))[: x.shape[0]], jit_compile)
        return lambda: act
    read_weights = compile_for_arrays(lambda: [each.value + 0 for each in mlp.weights], False)
    activations = [_ACTIVATIONS[layer.activation] for layer in mlp.stack]

    def with_present_weights() -> Act:
        weights = read_weights()
        layers = list(zip(weights[::2], weights[1::2], activations, strict=True))

        def act(observations: np.ndarray) -> np.ndarray:
            features = observations.reshape(len(observations), -1).astype(np.float32)
            for kernel, bias, activation in layers:
                features = activation(features @ kernel + bias)
            return features if agent.has_actor else features.argmax(axis=1)

        return act

    return with_present_weights


def _plain_mlp(agent: GreedyAgent) -> Mlp | None:
    """The small MLP that is all that the acting network computes, if there is one."""
    network, observations = agent.networks.get("policy", agent.networks["qf"]), agent.observations
    mlp = next((layer for layer in network.layers if isinstance(layer, Mlp) and layer.built), None)
    if mlp is None or observations.is_picture or observations.is_one_hot:
        return None
    known = all(getattr(layer, "activation", None) in _ACTIVATIONS for layer in mlp.stack)
    reads_observations = mlp.weights[0].shape[:1] == observations.shape
    if not (known and reads_observations) or mlp.count_params() > _MOST_WEIGHTS:
        return None
    blank = blank_observations(agent.spaces)
    plain = computation(network, blank, call=lambda x: mlp(as_floats(observations, x)))
    return mlp if computation(network, blank) == plain else None
