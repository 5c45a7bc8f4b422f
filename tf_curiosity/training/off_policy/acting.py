"""A policy's greedy actions for the sampler, in the quickest way that its kind allows.

Any call into TensorFlow takes 90 µs, in which NumPy runs a small MLP several times over.
"""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.execution.compiling import compile_for_arrays
from tf_curiosity.networks.convolution import doubled
from tf_curiosity.networks.mlp import Mlp
from tf_curiosity.policies.deterministic import ContinuousMLPPolicy
from tf_curiosity.training.off_policy.agent import GreedyAgent
from tf_curiosity.value_functions.q_functions import DiscreteMLPQFunction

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
    takes_argmax = not isinstance(agent.policy, ContinuousMLPPolicy)

    def with_present_weights() -> Act:
        weights = read_weights()
        layers = list(zip(weights[::2], weights[1::2], activations, strict=True))

        def act(observations: np.ndarray) -> np.ndarray:
            features = observations.reshape(len(observations), -1).astype(np.float32)
            for kernel, bias, activation in layers:
                features = activation(features @ kernel + bias)
            return features.argmax(axis=1) if takes_argmax else features

        return act

    return with_present_weights


def _plain_mlp(agent: GreedyAgent) -> Mlp | None:
    network = agent.networks.get("policy", agent.networks["qf"])
    if type(network) is ContinuousMLPPolicy:
        mlp = network.mlp
    elif type(network) is DiscreteMLPQFunction:
        mlp = network.action_value
    else:
        return None
    reads_numbers = not (agent.observations.is_picture or agent.observations.is_one_hot)
    known = all(layer.activation in _ACTIVATIONS for layer in mlp.stack)
    return mlp if reads_numbers and known and mlp.count_params() <= _MOST_WEIGHTS else None
