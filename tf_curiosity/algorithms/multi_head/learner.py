"""RND's PPO for several agents, each of which learns from its own steps."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.algorithms.multi_head.advantages import TeamAdvantages
from tf_curiosity.execution.losses import Loss, differentiate, total
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.learners.ppo import PpoTerms
from tf_curiosity.learners.rnd_ppo import RndPpo
from tf_curiosity.policies.policy import Policy


class TeamPpo(RndPpo):
    """As in the original, only the dynamics bonus observes before the optimiser's steps."""

    advantages: TeamAdvantages

    def __init__(self, *parts: Any, observes_first: bool, **options: Any) -> None:
        super().__init__(*parts, **options)
        self._observes_first = observes_first

    def update(self, rollout: Rollout, rng: np.random.Generator) -> dict[str, float | str]:
        minibatches = self._split(rollout)
        if self._observes_first:
            raw_bonus = self._raw_bonus(rollout, minibatches)
            self._observe(rollout)
            minibatches = list(map(self._prepared, minibatches))
        else:  # The rewards can then use what is prepared for the loss.
            minibatches = list(map(self._prepared, minibatches))
            raw_bonus = self._raw_bonus(rollout, minibatches)
        log_q = np.concatenate([each.extras.get("log_q", ()) for each in minibatches])
        streams = self.advantages.estimate(rollout, raw_bonus, log_q)
        columns = self._optimise(minibatches, streams, rng)
        if not self._observes_first:
            self._observe(rollout)
        return columns

    def _policy_loss(self, policy: Policy, minibatch: Rollout) -> Loss:
        def loss(agent: Policy, batch: Rollout, mask: tf.Tensor) -> tuple[tf.Tensor, PpoTerms]:
            terms = PpoTerms(*(mask * term for term in self.terms(agent, batch)))
            return tf.reduce_mean(terms.loss), terms

        masks = tf.one_hot(minibatch.inputs["agent"], len(policy.agents), axis=0)
        return total(
            [
                differentiate(functools.partial(loss, agent), agent, minibatch, weights=mask)
                for agent, mask in zip(policy.agents, tf.unstack(masks), strict=True)
            ]
        )
