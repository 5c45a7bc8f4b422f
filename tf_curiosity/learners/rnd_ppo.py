"""PPO as RND runs it: two rewards, two values, and no shuffling."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.execution.buffers import as_tensor
from tf_curiosity.execution.compiling import compile_once
from tf_curiosity.execution.forms import for_rollouts
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.learners.dual_advantages import DualAdvantages, DualStreams
from tf_curiosity.learners.ppo import Ppo, PpoTerms, finite_columns, fraction
from tf_curiosity.maths.moments import standardised
from tf_curiosity.networks.normaliser import FrameNormaliser, pooling
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.policies.policy import Policy


class RndPpo(Ppo[DualAdvantages]):
    """The ranks share what the `pooled` normalisers observe."""

    def __init__(
        self,
        policy: Policy,
        bonus: Bonus,
        advantages: DualAdvantages,
        *,
        nepochs: int,
        nminibatches: int,
        norm_adv: bool = False,
        pooled: Sequence[FrameNormaliser] = (),
        **options: Any,
    ) -> None:
        super().__init__(policy, bonus, advantages, **options)
        self._nepochs, self._nminibatches, self._pooled = nepochs, nminibatches, pooled
        self._norm_adv = norm_adv
        self.steps_per_update = nepochs * nminibatches
        self.step = compile_once(self._step)
        self.diagnostics = compile_once(
            lambda x: for_rollouts(policy).diagnostics(x) | for_rollouts(bonus).diagnostics(x)
        )

    def update(self, rollout: Rollout, rng: np.random.Generator) -> dict[str, float | str]:
        """Learn from one rollout, as in the paper's Algorithm 1, and return the scalars to log."""
        minibatches = self._split(rollout)
        raw_bonus = self._raw_bonus(rollout, minibatches)
        self._observe(rollout)
        streams = self.advantages.estimate(rollout, raw_bonus)
        return self._optimise(list(map(self._prepared, minibatches)), streams, rng)

    def _observe(self, rollout: Rollout) -> None:
        with pooling(self._pooled):
            self.bonus.observe_rollout(rollout)

    def _optimise(
        self, minibatches: list[Rollout], streams: DualStreams, rng: np.random.Generator
    ) -> dict[str, float | str]:
        # Unlike most PPOs, the original leaves advantages at the size that the rewards give them.
        advantages = standardised(streams.advantages) if self._norm_adv else streams.advantages
        targets = self._split({"advantages": advantages, "returns": streams.returns})
        minibatches = [x._replace(**its) for x, its in zip(minibatches, targets, strict=True)]
        for steps, minibatch in enumerate(minibatches * self._nepochs, 1):
            minibatch = minibatch.with_extras(self.bonus.draw(rng, tuple(minibatch.rewards.shape)))
            # Like the original, report the last minibatch alone, from before its step.
            columns = self.diagnostics(minibatch) if steps == self.steps_per_update else {}
            columns = self.step(minibatch) | columns
        return {**streams.summary(), **finite_columns(columns)}

    def _report(
        self, minibatch: Rollout, terms: PpoTerms, bonus_losses: Tensors, gradients: list[tf.Tensor]
    ) -> Tensors:
        return bonus_losses | {
            "tot": tf.reduce_mean(terms.loss) + sum(bonus_losses.values()),
            "clipfrac": fraction(tf.abs(terms.ratio - 1) > self._cliprange),
            "maxkl": tf.reduce_max(terms.approxkl),
            "gradnorm": tf.linalg.global_norm(gradients),
        }

    def _split(self, arrays: Any) -> list[Any]:
        """Whole sequences of neighbouring environments, in the same order in every epoch."""
        envs = len(tf.nest.flatten(arrays)[0])
        size = envs // self._nminibatches

        def part(first: int) -> Any:
            return tf.nest.map_structure(lambda x: as_tensor(x[first : first + size]), arrays)

        return list(map(part, range(0, envs, size)))
