"""The agent of the on-policy loop."""

import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.policies.policy import Policy
from tf_curiosity.training.agent import Agent, Specs
from tf_curiosity.training.frozen_wrappers import FrozenWrapper


class PolicyAgent(Agent):
    def __init__(self, spaces: Spaces, policy: Policy, bonus: Bonus | None = None) -> None:
        super().__init__(spaces, {policy.name: policy}, FrozenWrapper(spaces))
        self.policy, self.bonus = policy, bonus
        policy.make_variables()

    def input_specs(self) -> Specs:
        specs = super().input_specs() | self.policy.input_specs()
        if self.policy.recurrent:
            specs["state"] = tf.TensorSpec((None, self.policy.state_size))
        if self.policy.reads_news():
            specs["new"] = tf.TensorSpec((None,))
        return specs

    def serve(self, inputs: Tensors) -> Tensors:
        policy, head, rows = self.policy, self.policy.head, tf.shape(inputs["observation"])[0]
        distribution, values, state, *_ = policy.one_step(
            self.wrapper.observations(inputs["observation"]),
            inputs.get("new", tf.zeros(rows)),
            inputs.get("state", tf.zeros((rows, policy.state_size))),
            {name: inputs[name] for name in policy.input_specs()},
        )
        if "seed" in inputs:
            action = head.sample(distribution, head.draw_in_graph(inputs["seed"], rows))
        else:
            action = distribution.mode()
        outputs = {"action": head.executed(action), head.output_name: head.outputs(distribution)}
        outputs |= zip(policy.value_names, tf.unstack(values, axis=-1), strict=True)
        return outputs | ({"state": state} if policy.recurrent else {})
