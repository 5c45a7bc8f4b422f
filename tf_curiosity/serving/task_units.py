"""An export takes and gives actions as the task does, whatever its policy works in."""

from typing import Any

import keras
import tensorflow as tf
from gymnasium.spaces import Box

from tf_curiosity.envs.action_map import ActionMap
from tf_curiosity.networks.inputs import clip_action
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.training.agent import Agent, Signatures, signature

_TAKEN, _GIVEN = ("action", "previous_action"), ("action", "mean")


class InTaskUnits(Agent):
    def __init__(self, agent: Agent, action_map: ActionMap) -> None:
        super().__init__(agent.spaces)
        self._agent, self._map, self.num_agents = agent, action_map, agent.num_agents

    def variables(self) -> dict[str, keras.Variable]:
        return self._agent.variables()

    def signatures(self) -> Signatures:
        own = self._agent.signatures()
        return own if self._map.is_identity else {k: self._mapped(each) for k, each in own.items()}

    def _mapped(self, function: Any) -> Any:
        def call(**given: tf.Tensor) -> Tensors:
            outputs = function(
                **{k: self._to_policy(x) if k in _TAKEN else x for k, x in given.items()}
            )
            outputs |= {name: self._to_task(outputs[name]) for name in _GIVEN if name in outputs}
            if "action" in outputs and isinstance(self._map.task_space, Box):
                outputs["action"] = clip_action(self._map.task_space, outputs["action"])
            return outputs

        shape, specs = (None, *self._map.task_space.shape), function.structured_input_signature[1]
        inputs = {k: (shape if k in _TAKEN else x.shape, x.dtype) for k, x in specs.items()}
        return signature(call, **inputs)

    def _to_task(self, actions: tf.Tensor) -> tf.Tensor:
        mapped = actions * self._map.factor + self._map.shift
        return tf.reshape(mapped, (-1, *self._map.task_space.shape))

    def _to_policy(self, actions: tf.Tensor) -> tf.Tensor:
        shifted = tf.reshape(actions, (-1, *self._map.space.shape)) - self._map.shift
        return shifted / self._map.factor if actions.dtype.is_floating else shifted
