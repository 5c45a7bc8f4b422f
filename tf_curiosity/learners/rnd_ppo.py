"""PPO as RND runs it: two rewards, two values, and no shuffling."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.execution.buffers import as_tensor
from tf_curiosity.execution.compiling import compile_once
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.learners.dual_advantages import DualAdvantages
from tf_curiosity.learners.ppo import Losses, Ppo, finite_columns, fraction
from tf_curiosity.networks.normaliser import FrameNormaliser, pooling
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.policies.policy import Policy


class RndPpo(Ppo[DualAdvantages]):
    def __init__(
        self,
        policy: Policy,
        bonus: Bonus,
        advantages: DualAdvantages,
        *,
        nepochs: int,
        nminibatches: int,
        observes_first: bool = True,
        pooled: Sequence[FrameNormaliser] = (),
        **options: Any,
    ) -> None:
        """RND moves the bonus's statistics before its optimiser steps, and some forks after."""
        super().__init__(policy, bonus, advantages, **options)
        self._nepochs, self._nminibatches = nepochs, nminibatches
        self._observes_first, self._pooled = observes_first, pooled
        self.steps_per_update = nepochs * nminibatches
        self.step = compile_once(self._step)
        self.diagnostics = compile_once(
            lambda minibatch: policy.diagnostics(minibatch) | bonus.diagnostics(minibatch)
        )

    def update(self, rollout: Rollout, rng: np.random.Generator) -> dict[str, float | str]:
        """Learn from one rollout, and return the scalars to log."""
        # Whole sequences of neighbouring environments, in the same order in every epoch.
        minibatches = self._split(rollout)

        # The rewards always use the statistics from before this rollout.
        if self._observes_first:
            raw_bonus = self._raw_bonus(rollout, minibatches)
            self._observe(rollout)
            minibatches = self._prepared(minibatches)
        else:  # The rewards can then use what is prepared for the loss.
            minibatches = self._prepared(minibatches)
            raw_bonus = self._raw_bonus(rollout, minibatches)

        prepared = {
            name: np.concatenate([each.extras[name] for each in minibatches])
            for name in self.advantages.prepared_extras
        }
        estimates = self.advantages.estimate(rollout.with_extras(prepared), raw_bonus)
        returns = np.stack([estimates.intrinsic.returns, estimates.extrinsic.returns], axis=-1)
        targets = self._split({"advantages": estimates.advantages, "returns": returns})
        minibatches = list(map(Rollout.with_extras, minibatches, targets))

        for steps, minibatch in enumerate(minibatches * self._nepochs, 1):
            minibatch = minibatch.with_extras(self.bonus.draw(rng, tuple(minibatch.rewards.shape)))
            # Like the original, report the last minibatch alone, from before its step.
            terms = self.diagnostics(minibatch) if steps == self.steps_per_update else {}
            terms = self.step(minibatch) | terms

        if not self._observes_first:
            self._observe(rollout)
        return {**estimates.summary(), **finite_columns(terms)}

    def _observe(self, rollout: Rollout) -> None:
        with pooling(self._pooled):
            self.bonus.observe_rollout(rollout)

    def _prepared(self, minibatches: list[Rollout]) -> list[Rollout]:
        return [minibatch.with_extras(self._bonus_extras(minibatch)) for minibatch in minibatches]

    def _report(self, minibatch: Rollout, losses: Losses, gradients: list[tf.Tensor]) -> Tensors:
        own = {
            "tot": losses.ppo + losses.bonus,
            "clipfrac": fraction(tf.abs(losses.by_step["ratio"] - 1) > self._cliprange),
            "maxkl": tf.reduce_max(losses.by_step["approxkl"]),
            "gradnorm": tf.linalg.global_norm(gradients),
        }
        return losses.means() | own | losses.of_bonus

    def _split(self, arrays: Any) -> list[Any]:
        def part(index: int) -> Any:
            return tf.nest.map_structure(
                lambda array: as_tensor(np.split(array, self._nminibatches)[index]), arrays
            )

        return [part(index) for index in range(self._nminibatches)]
