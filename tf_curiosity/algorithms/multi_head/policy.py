"""Several policies, of which each environment always follows one."""

import functools
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.execution.subsets import route, run_all_and_pick
from tf_curiosity.networks.layers import Layers, orthogonal
from tf_curiosity.networks.rnd_body import Body, Hidden
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.policies.dual_value import DualValuePolicy
from tf_curiosity.policies.policy import Policy, PolicyOutput


class HeadedPolicy(DualValuePolicy):
    """For a body that the agents share: each of its heads has a hidden layer of its own."""

    def __init__(self, spaces: Spaces, body: Body, layers: Layers, **options: Any) -> None:
        super().__init__(spaces, body, layers, **options)
        self.head_hidden = [
            layers.dense(name, body.units, "relu", kernel=orthogonal(0.1))
            for name in ("hact", "hval_int", "hval_ext")
        ]

    def _head_inputs(self, hidden: Hidden) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        of_actions, of_int, of_ext = self.head_hidden
        values = hidden.for_values
        # As in the original, only the values' layers are residual.
        return of_actions(hidden.for_actions), values + of_int(values), values + of_ext(values)


class TeamPolicy(Policy):
    """Each agent's network runs on its own environments alone. They share one action head."""

    def __init__(self, spaces: Spaces, agents: Sequence[Policy]) -> None:
        first = agents[0]
        super().__init__(spaces, first.head)
        self.agents = list(agents)
        self.value_names, self.state_size = first.value_names, first.state_size
        self.recurrent = first.recurrent

    def input_specs(self) -> dict[str, tf.TensorSpec]:
        return {"agent": tf.TensorSpec((None,), tf.int32)}

    def call(
        self, observations: tf.Tensor, news: tf.Tensor, state: tf.Tensor, inputs: Tensors
    ) -> PolicyOutput:
        def run(agent: Policy, *rows: tf.Tensor) -> tuple[tf.Tensor, ...]:
            output = agent(*rows, {})
            return self.head.outputs(output.distribution), output.values, output.state

        networks = [functools.partial(run, agent) for agent in self.agents]
        # Only an export has a batch of unknown size, and TFLite lacks the ops that route.
        choose = run_all_and_pick if observations.shape[0] is None else route
        outputs, values, state = choose(networks, inputs["agent"][:, 0], observations, news, state)
        return PolicyOutput(self.head.distribution(outputs), values, state)

    def make_variables(self) -> None:
        for agent in self.agents:
            agent.make_variables()
