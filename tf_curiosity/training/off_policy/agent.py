"""The agent of the off-policy loop, which acts without noise."""

import tensorflow as tf

from tf_curiosity.envs.normalize import Normalization
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.networks.inputs import clip_action
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.policies.deterministic import DiscreteQFArgmaxPolicy
from tf_curiosity.training.agent import Agent, Networks
from tf_curiosity.training.frozen_wrappers import FrozenNormalize


class GreedyAgent(Agent):
    """Has a `policy` and one or more critics, or else a `qf` alone, whose best action it takes."""

    wrapper: FrozenNormalize

    def __init__(self, spaces: Spaces, normalization: Normalization, networks: Networks) -> None:
        super().__init__(spaces, networks, FrozenNormalize(spaces, normalization))
        self.normalization, self.has_actor = normalization, "policy" in networks
        self.policy = networks.get("policy") or DiscreteQFArgmaxPolicy(spaces, networks["qf"])

    def serve(self, inputs: Tensors) -> Tensors:
        observation, qf = self.wrapper.observations(inputs["observation"]), self.networks["qf"]
        if not self.has_actor:
            values = qf(observation)
            action = tf.argmax(values, axis=1, output_type=tf.int32)
            return {"action": action, "q_values": values, "value": tf.reduce_max(values, axis=1)}
        action = self.policy(observation)
        mean, value = self.wrapper.actions(action), tf.reshape(qf([observation, action]), [-1])
        return {"action": clip_action(self.spaces.action_space, mean), "mean": mean, "value": value}
