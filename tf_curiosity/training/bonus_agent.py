"""An agent of the on-policy loop: a policy, and the bonus that drives it."""

import keras
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus, Transitions
from tf_curiosity.networks.weights import named_variables
from tf_curiosity.policies.policy import Policy, PolicyOutput
from tf_curiosity.training.agent import Agent, Signatures, Tensors, signature


class BonusAgent(Agent):
    def __init__(self, policy: Policy, bonus: Bonus) -> None:
        super().__init__(spaces=bonus)
        self.policy, self.bonus = policy, bonus

    def variables(self) -> dict[str, keras.Variable]:
        return named_variables(self.policy) | named_variables(self.bonus)

    def signatures(self) -> Signatures:
        policy, head = self.policy, self.policy.head

        def run_policy(inputs: Tensors) -> tuple[PolicyOutput, Tensors]:
            observation = inputs["observation"]
            if policy.recurrent:
                output = policy.one_step(observation, inputs["new"], inputs["state"])
                return output, {"state": output.state}
            rows = tf.shape(observation)[0]
            return policy.one_step(
                observation, tf.zeros(rows), tf.zeros((rows, policy.state_size))
            ), {}

        def greedy(**inputs: tf.Tensor) -> Tensors:
            (distribution, values, _), state = run_policy(inputs)
            named_values = dict(zip(policy.value_names, tf.unstack(values, axis=-1), strict=True))
            outputs = {head.output_name: head.outputs(distribution), **named_values, **state}
            return {"action": head.executed(distribution.mode()), **outputs}

        def sampled(**inputs: tf.Tensor) -> Tensors:
            (distribution, _, _), state = run_policy(inputs)
            noise = head.draw_in_graph(inputs["seed"], tf.shape(inputs["observation"])[0])
            return {"action": head.executed(head.sample(distribution, noise)), **state}

        def intrinsic_reward(**inputs: tf.Tensor) -> Tensors:
            return {"intrinsic_reward": self.bonus(*(inputs[name] for name in Transitions._fields))}

        transition = {
            k: (v.shape, v.dtype) for k, v in self.bonus.transition_specs()._asdict().items()
        }
        acting = {"observation": transition["observation"]}
        if policy.recurrent:
            acting |= {
                "state": ((None, policy.state_size), tf.float32),
                "new": ((None,), tf.float32),
            }
        return {
            "serving_default": signature(greedy, **acting),
            "sample": signature(sampled, **acting, seed=((2,), tf.int32)),
            "intrinsic_reward": signature(intrinsic_reward, **transition),
        }
