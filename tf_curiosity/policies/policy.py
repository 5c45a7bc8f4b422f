"""What collectors, learners and exports need of a policy."""

from typing import NamedTuple

import keras
import tensorflow as tf

from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.policies.heads import Distribution, action_head
from tf_curiosity.spaces import Spaces


class PolicyOutput(NamedTuple):
    distribution: Distribution  # batch shape [E, T]
    values: tf.Tensor  # [E, T, value heads]
    state: tf.Tensor  # [E, state size], after the last step


class Policy(keras.Model):
    """Maps sequences of raw observations to action distributions and values."""

    value_names: tuple[str, ...]  # one for each value head
    state_size: int = 0
    recurrent: bool = False  # If not, the state is zeros and nothing reads it.

    def __init__(self, spaces: Spaces) -> None:
        super().__init__(name="policy")
        self.observations = ObservationFormat(spaces.observation_space)
        self.head = action_head(spaces.action_space)

    def call(self, observations: tf.Tensor, news: tf.Tensor, state: tf.Tensor) -> PolicyOutput:
        """Run on observations [E, T, ...] from `state`; `news` [E, T] marks episodes' starts."""
        raise NotImplementedError

    def one_step(self, observation: tf.Tensor, new: tf.Tensor, state: tf.Tensor) -> PolicyOutput:
        """The same with no time axis, in or out."""
        distribution, values, state = self(observation[:, None], new[:, None], state)
        outputs = self.head.outputs(distribution)[:, 0]
        return PolicyOutput(self.head.distribution(outputs), values[:, 0], state)

    def make_variables(self) -> None:
        """Keras makes them at the first call."""
        self.one_step(self.observations.blank(), tf.zeros(1), tf.zeros((1, self.state_size)))
