"""What collectors, learners and exports need of a policy."""

from typing import Any, NamedTuple

import tensorflow as tf

from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks.distributions import Distribution
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.model import Model
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.policies.heads import ActionHead, action_head


class PolicyOutput(NamedTuple):
    distribution: Distribution  # batch shape [E, T]
    values: tf.Tensor  # [E, T, value heads]
    state: tf.Tensor  # [E, state size], after the last step
    records: Any = ()  # any nest of tensors [E, T, ...]; the rollout keeps those of acting


class Policy(Model):
    """Maps sequences of raw observations to action distributions and values."""

    value_names: tuple[str, ...]  # one for each value head
    state_size: int = 0
    recurrent: bool = False  # If not, the state is zeros and nothing reads it.

    def __init__(
        self, spaces: Spaces, head: ActionHead | None = None, name: str = "policy"
    ) -> None:
        super().__init__(name=name)
        self.observations = ObservationFormat(spaces.observation_space)
        self.head = head or action_head(spaces.action_space)

    def call(
        self, observations: tf.Tensor, news: tf.Tensor, state: tf.Tensor, inputs: Tensors
    ) -> PolicyOutput:
        """Run on observations [E, T, ...] from `state`; `news` [E, T] marks episodes' starts.

        `inputs` [E, T, ...] has those of `input_specs`.
        """
        raise NotImplementedError

    def input_specs(self) -> dict[str, tf.TensorSpec]:
        """What `one_step` needs in its `inputs`. A tracker gives it, and an export takes it."""
        return {}

    def reads_news(self) -> bool:
        return self.recurrent

    def diagnostics(self, minibatch: Rollout) -> Tensors:
        """Scalars to log about a whole minibatch."""
        return {}

    def on_rollout(self, rollout: Rollout) -> PolicyOutput:
        observations, news = rollout.observations[:, :-1], rollout.news[:, :-1]
        return self(observations, news, rollout.initial_state, rollout.inputs)

    def one_step(
        self, observation: tf.Tensor, new: tf.Tensor, state: tf.Tensor, inputs: Tensors
    ) -> PolicyOutput:
        """With no time axis, in or out."""
        inputs = {name: each[:, None] for name, each in inputs.items()}
        output = self(observation[:, None], new[:, None], state, inputs)
        distribution = self.head.distribution(self.head.outputs(output.distribution)[:, 0])
        records = tf.nest.map_structure(lambda each: each[:, 0], output.records)
        return PolicyOutput(distribution, output.values[:, 0], output.state, records)

    def make_variables(self) -> None:
        """Keras makes them at the first call."""
        inputs = {k: tf.zeros((1, *x.shape[1:]), x.dtype) for k, x in self.input_specs().items()}
        state = tf.zeros((1, self.state_size))
        self.one_step(self.observations.blank(), tf.zeros(1), state, inputs)
