"""PPO as the study of curiosity runs it: one reward, one value, and shuffled environments."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.execution.buffers import as_tensor
from tf_curiosity.execution.compiling import compile_once, take_rows
from tf_curiosity.execution.forms import for_rollouts
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.learners.mixed_advantages import MixedAdvantages
from tf_curiosity.learners.ppo import Ppo, PpoTerms, finite_columns, fraction
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.policies.policy import Policy


class CuriosityPpo(Ppo[MixedAdvantages]):
    def __init__(
        self,
        policy: Policy,
        bonus: Bonus,
        advantages: MixedAdvantages,
        *,
        num_envs: int,
        nepochs: int,
        nminibatches: int,
        **options: Any,
    ) -> None:
        super().__init__(policy, bonus, advantages, **options)
        self._nepochs = nepochs
        # As in the original, a remainder makes further minibatches, the last perhaps shorter.
        size = max(num_envs // nminibatches, 1)
        self._minibatches = [slice(start, start + size) for start in range(0, num_envs, size)]
        self.steps_per_update = nepochs * len(self._minibatches)
        # Traced for each size of minibatch.
        self.step = tf.function(lambda *parts: self._step(_minibatch(*parts)), autograph=False)
        self._diagnostics = compile_once(
            lambda *parts: for_rollouts(bonus).diagnostics(_minibatch(*parts))
        )

    def update(self, rollout: Rollout, rng: np.random.Generator) -> dict[str, float]:
        """Learn from one rollout, and return the scalars to log."""
        self.bonus.observe_rollout(rollout)
        batch = self._prepared(tf.nest.map_structure(as_tensor, rollout))
        stream = self.advantages.estimate(rollout, self._raw_bonus(rollout, [batch]))
        batch = batch._replace(
            advantages=as_tensor(stream.for_loss), returns=as_tensor(stream.returns[..., None])
        )
        first = None
        for _ in range(self._nepochs):
            order = rng.permutation(len(rollout.rewards))
            for rows in (order[each] for each in self._minibatches):
                draws = self.bonus.draw(rng, (len(rows), rollout.steps))
                minibatch = batch, rows, tf.nest.map_structure(as_tensor, draws)
                # Like the original, report the first minibatch alone, from before its step.
                diagnostics = {} if first else self._diagnostics(*minibatch)
                terms = self.step(*minibatch) | diagnostics
                first = first or terms

        finite_columns(terms)
        return stream.summary() | finite_columns(first or {})

    def _report(
        self, minibatch: Rollout, terms: PpoTerms, bonus_losses: Tensors, gradients: list[tf.Tensor]
    ) -> Tensors:
        # As in the original, `tot` leaves out the bonus, and `clipfrac` counts the steps beyond
        # the range where the clip does not apply. A bonus's diagnostics may split `dyn_loss` up.
        within_range = tf.clip_by_value(terms.ratio, 1 - self._cliprange, 1 + self._cliprange)
        return {
            "tot": tf.reduce_mean(terms.loss),
            "clipfrac": fraction(tf.abs(terms.pg + minibatch.advantages * within_range) > 1e-6),
            "dyn_loss": sum(bonus_losses.values()),
        }


def _minibatch(batch: Rollout, rows: tf.Tensor, draws: dict[str, Any]) -> Rollout:
    return take_rows(batch, rows).with_extras(draws)
