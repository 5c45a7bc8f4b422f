"""An agent of the on-policy loop."""

import keras
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.networks.weights import named_variables
from tf_curiosity.policies.policy import Policy, PolicyOutput
from tf_curiosity.training.agent import Agent, Signatures, shapes_and_dtypes, signature


class PolicyAgent(Agent):
    def __init__(self, spaces: Spaces, policy: Policy, bonus: Bonus | None = None) -> None:
        super().__init__(spaces)
        self.bonus = bonus
        policy.make_variables()
        self.policy, seen = policy, spaces.observation_space
        self.observation_spec = tf.TensorSpec((None, *seen.shape), seen.dtype)

    def variables(self) -> dict[str, keras.Variable]:
        return named_variables(self.policy) | super().variables()

    def seen(self, observation: tf.Tensor) -> tf.Tensor:
        """What a wrapper of the environments makes of an observation in training."""
        return observation

    def signatures(self) -> Signatures:
        policy, head = self.policy, self.policy.head

        def run_policy(given: Tensors) -> tuple[PolicyOutput, Tensors]:
            rows = tf.shape(given["observation"])[0]
            output = policy.one_step(
                self.seen(given["observation"]),
                given.get("new", tf.zeros(rows)),
                given.get("state", tf.zeros((rows, policy.state_size))),
                {name: given[name] for name in policy.input_specs()},
            )
            return output, {"state": output.state} if policy.recurrent else {}

        def greedy(**given: tf.Tensor) -> Tensors:
            (distribution, values, *_), state = run_policy(given)
            named_values = dict(zip(policy.value_names, tf.unstack(values, axis=-1), strict=True))
            outputs = {head.output_name: head.outputs(distribution), **named_values, **state}
            return {"action": head.executed(distribution.mode()), **outputs}

        def sampled(**given: tf.Tensor) -> Tensors:
            (distribution, *_), state = run_policy(given)
            noise = head.draw_in_graph(given["seed"], tf.shape(given["observation"])[0])
            return {"action": head.executed(head.sample(distribution, noise)), **state}

        specs = {"observation": self.observation_spec, **policy.input_specs()}
        acting = shapes_and_dtypes(specs)
        if policy.recurrent:
            acting["state"] = (None, policy.state_size), tf.float32
        if policy.reads_news():
            acting["new"] = (None,), tf.float32
        return {
            "serving_default": signature(greedy, **acting),
            "sample": signature(sampled, **acting, seed=((2,), tf.int32)),
            **self.reward_signatures(),
        }
