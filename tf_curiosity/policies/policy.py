"""What collectors, learners and exports need of a policy."""

from typing import NamedTuple

import keras
import tensorflow as tf
import tensorflow_probability as tfp


class PolicyOutput(NamedTuple):
    distribution: tfp.distributions.Categorical  # batch shape [E, T]
    values: tf.Tensor  # [E, T, value heads]
    state: tf.Tensor  # [E, state size], after the last step


class Policy(keras.Model):
    """Maps sequences of raw observations to action distributions and values."""

    num_actions: int
    value_names: tuple[str, ...]  # one for each value head
    state_size: int
    recurrent: bool  # If not, the state is zeros and nothing reads it.

    def call(self, observations: tf.Tensor, news: tf.Tensor, state: tf.Tensor) -> PolicyOutput:
        """Run on observations [E, T, ...] from `state`; `news` [E, T] marks episodes' starts."""
        raise NotImplementedError

    def one_step(self, observation: tf.Tensor, new: tf.Tensor, state: tf.Tensor) -> PolicyOutput:
        """The same with no time axis, in or out."""
        distribution, values, state = self(observation[:, None], new[:, None], state)
        logits = distribution.logits_parameter()[:, 0]
        return PolicyOutput(tfp.distributions.Categorical(logits), values[:, 0], state)


def sample(distribution: tfp.distributions.Categorical, uniform: tf.Tensor) -> tf.Tensor:
    """The Gumbel-max trick, given one uniform draw for each logit."""
    gumbel = -tf.math.log(-tf.math.log(uniform))
    return tf.argmax(distribution.logits_parameter() + gumbel, axis=-1, output_type=tf.int32)
