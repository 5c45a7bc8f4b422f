"""PPO as RND runs it: two rewards, two values, and no shuffling."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.learners.dual_advantages import DualAdvantages
from tf_curiosity.learners.ppo import Losses, Ppo, Terms, finite_columns, share
from tf_curiosity.networks.buffers import as_tensor
from tf_curiosity.networks.compiling import compile_once
from tf_curiosity.policies.policy import Policy
from tf_curiosity.rollout import Rollout


class RndPpo(Ppo[DualAdvantages]):
    def __init__(
        self,
        policy: Policy,
        bonus: Bonus,
        advantages: DualAdvantages,
        *,
        nepochs: int,
        nminibatches: int,
        **options: Any,
    ) -> None:
        super().__init__(policy, bonus, advantages, **options)
        self._nepochs, self._nminibatches = nepochs, nminibatches
        self.steps_per_update = nepochs * nminibatches
        self.step = compile_once(self._step)

    def update(self, rollout: Rollout, rng: np.random.Generator) -> dict[str, float]:
        """Learn from one rollout, and return the scalars to log."""
        # Whole sequences of neighbouring environments, in the same order in every epoch.
        minibatches = [self._minibatch(rollout, index) for index in range(self._nminibatches)]

        # The rewards use the statistics from before this rollout; the loss, those after it.
        raw_bonus = np.concatenate([self._bonus_rewards(minibatch) for minibatch in minibatches])
        for observations in rollout.observations:
            self.bonus.observe(observations[:-1])

        estimates = self.advantages.estimate(rollout, raw_bonus)
        returns = np.stack([estimates.intrinsic.returns, estimates.extrinsic.returns], axis=-1)
        targets = {"advantages": estimates.advantages, "returns": returns}
        for index, minibatch in enumerate(minibatches):
            minibatch = minibatch.with_extras(self._minibatch(targets, index))
            minibatches[index] = minibatch.with_extras(self._bonus_extras(minibatch))

        for _ in range(self._nepochs):
            for minibatch in minibatches:
                draws = self.bonus.draw(rng, tuple(minibatch.rewards.shape))
                terms = self.step(minibatch.with_extras(draws))

        # Like the original, report the last minibatch alone.
        return estimates.summary() | finite_columns(terms)

    def _report(self, minibatch: Rollout, losses: Losses, gradients: list[tf.Tensor]) -> Terms:
        own = {
            "tot": losses.ppo + losses.bonus,
            "auxloss": losses.bonus,
            "clipfrac": share(tf.abs(losses.by_step["ratio"] - 1) > self._cliprange),
            "maxkl": tf.reduce_max(losses.by_step["approxkl"]),
            "gradnorm": tf.linalg.global_norm(gradients),
        }
        return losses.means() | own | self.bonus.diagnostics(minibatch)

    def _minibatch(self, arrays: Any, index: int) -> Any:
        return tf.nest.map_structure(
            lambda array: as_tensor(np.split(array, self._nminibatches)[index]), arrays
        )
