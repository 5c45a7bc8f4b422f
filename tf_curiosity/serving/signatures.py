"""An agent's signatures. They deal in the task's observations and actions, not the policy's."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf
from gymnasium.spaces import Box

from tf_curiosity.envs.action_map import ActionMap
from tf_curiosity.envs.environment import Environment
from tf_curiosity.networks.inputs import clip_action
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.serving.entries import on_entries
from tf_curiosity.training.agent import Agent, Endpoint

_TAKEN, _GIVEN = ("action", "previous_action"), ("action", "mean")


class Signatures(dict[str, Any]):
    """Concrete functions from named tensors to named tensors, and the `owner` of their variables.

    TensorFlow's functions do not keep those alive.
    """

    def __init__(self, functions: Mapping[str, Any], owner: object) -> None:
        super().__init__(functions)
        self._owner = owner


def build_signatures(agent: Agent, env: Environment | None = None) -> Signatures:
    """Without the `env` of its training, observations and actions stay in the agent's forms."""

    def sample(inputs: Tensors) -> Tensors:
        return {k: x for k, x in agent.serve(inputs).items() if k in ("action", "state")}

    endpoints = {
        "serving_default": Endpoint(agent.serve, agent.input_specs()),
        "sample": Endpoint(sample, agent.input_specs() | {"seed": tf.TensorSpec((2,), tf.int32)}),
        **agent.further_endpoints,
    }
    if reward := agent.reward_endpoint():
        endpoints["intrinsic_reward"] = reward
    if env and not env.action_map.is_identity:
        endpoints = {name: _in_task_units(x, env.action_map) for name, x in endpoints.items()}
    if env and env.observation_map:
        endpoints = {name: on_entries(x, env.observation_map) for name, x in endpoints.items()}
    return Signatures({name: _traced(each) for name, each in endpoints.items()}, agent)


def _traced(endpoint: Endpoint) -> Any:
    specs = {name: tf.TensorSpec.from_spec(spec, name) for name, spec in endpoint.inputs.items()}
    by_name = tf.function(lambda **inputs: endpoint.function(inputs), autograph=False)
    return by_name.get_concrete_function(**specs)


def _in_task_units(endpoint: Endpoint, action_map: ActionMap) -> Endpoint:
    space, factor, shift = action_map.task_space, action_map.factor, action_map.shift

    def to_policy(actions: tf.Tensor) -> tf.Tensor:
        shifted = tf.reshape(actions, (-1, *action_map.space.shape)) - shift
        return shifted / factor if actions.dtype.is_floating else shifted

    def call(inputs: Tensors) -> Tensors:
        outputs = endpoint.function(inputs | {k: to_policy(inputs[k]) for k in taken})
        for name in (name for name in _GIVEN if name in outputs):
            outputs[name] = tf.reshape(outputs[name] * factor + shift, (-1, *space.shape))
        if "action" in outputs and isinstance(space, Box):
            outputs["action"] = clip_action(space, outputs["action"])
        return outputs

    specs = endpoint.inputs
    taken = {k: tf.TensorSpec((None, *space.shape), specs[k].dtype) for k in _TAKEN if k in specs}
    return Endpoint(call, specs | taken)
