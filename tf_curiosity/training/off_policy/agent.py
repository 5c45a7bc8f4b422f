"""The agents of the off-policy loop, which act without noise."""

import keras
import tensorflow as tf

from tf_curiosity.envs.normalize import Normalization
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.networks.inputs import clip_action
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.policies.deterministic import DiscreteQFArgmaxPolicy
from tf_curiosity.training.agent import Signatures, signature
from tf_curiosity.training.normalized_agent import NormalizedAgent


class GreedyAgent(NormalizedAgent):
    policy: keras.Model

    def signatures(self) -> Signatures:
        space = self.spaces.observation_space
        observation = (None, *space.shape), space.dtype
        return {
            "serving_default": signature(self.serve, observation=observation),
            "sample": signature(
                lambda observation, seed: {"action": self.serve(observation)["action"]},
                observation=observation,
                seed=((2,), tf.int32),
            ),
            **self.reward_signatures(),
        }

    def serve(self, observation: tf.Tensor) -> Tensors:
        """From the task's own observations to its own actions."""
        return self._outputs(self.seen(observation))

    def _outputs(self, observation: tf.Tensor) -> Tensors:
        raise NotImplementedError


class ActorAgent(GreedyAgent):
    """Has a `policy` and a `qf`, and perhaps more critics."""

    def __init__(
        self, spaces: Spaces, normalization: Normalization, networks: dict[str, keras.Model]
    ) -> None:
        super().__init__(spaces, normalization, networks)
        self.policy = networks["policy"]

    def _outputs(self, observation: tf.Tensor) -> Tensors:
        own_action = self.policy(observation)
        mean = self.in_task_units(own_action)
        return {
            "action": clip_action(self.spaces.action_space, mean),
            "mean": mean,
            "value": tf.reshape(self.networks["qf"]([observation, own_action]), [-1]),
        }


class QAgent(GreedyAgent):
    """Has a `qf` alone."""

    def __init__(
        self, spaces: Spaces, normalization: Normalization, networks: dict[str, keras.Model]
    ) -> None:
        super().__init__(spaces, normalization, networks)
        self.policy = DiscreteQFArgmaxPolicy(spaces, networks["qf"])

    def _outputs(self, observation: tf.Tensor) -> Tensors:
        values = self.networks["qf"](observation)
        action = tf.argmax(values, axis=1, output_type=tf.int32)
        return {"action": action, "q_values": values, "value": tf.reduce_max(values, axis=1)}
