"""The interface of an intrinsic reward."""

from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.networks.slices import merge_axes
from tf_curiosity.rollout import Rollout


class Transitions(NamedTuple):
    """A flat batch. After an episode's last action comes the next one's first observation."""

    observation: tf.Tensor
    action: tf.Tensor
    next_observation: tf.Tensor


def transitions(rollout: Rollout) -> Transitions:
    sequences = rollout.observations[:, :-1], rollout.actions, rollout.observations[:, 1:]
    return Transitions(*map(merge_axes, sequences))


class Bonus(keras.Model):
    """A reward for novelty. A subclass needs only `call`, which it then learns to minimise.

    In each iteration a learner asks for `rewards`, lets the bonus `observe` and `prepare`, and
    then for each optimiser step calls `draw` and minimises `training_loss`. The learner owns the
    optimiser. The methods on tensors are compiled, and see a few environments at a time.
    """

    # The share of steps that `training_loss` computes on, so that slices get a good size.
    proportion: float = 1.0

    def call(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor
    ) -> tf.Tensor:
        """The raw reward [N] of N transitions, from raw observations."""
        raise NotImplementedError

    def rewards(self, rollout: Rollout) -> tf.Tensor:
        """The raw rewards, [E, T]."""
        return tf.reshape(self(*transitions(rollout)), rollout.actions.shape[:2])

    def observe(self, observations: np.ndarray) -> None:
        """Add raw observations [N, ...] to any running statistics."""

    def prepare(self, rollout: Rollout) -> dict[str, tf.Tensor]:
        """Extras [E, T, ...] for `training_loss` that stay the same throughout an update."""
        return {}

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, np.ndarray]:
        """Random extras for one optimiser step on a minibatch of `shape` (E, T)."""
        return {}

    def training_loss(self, rollout: Rollout) -> tf.Tensor:
        """A mean over the steps, so that the slices of a minibatch can be averaged."""
        return tf.reduce_mean(self.rewards(rollout))

    def diagnostics(self, minibatch: Rollout) -> dict[str, tf.Tensor]:
        """Scalars to log about a whole minibatch."""
        return {}
