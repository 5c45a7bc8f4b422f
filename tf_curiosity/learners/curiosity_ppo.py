"""PPO as the study of curiosity runs it: one reward, one value, and shuffled environments."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.execution.buffers import as_tensor
from tf_curiosity.execution.compiling import compile_once, take_rows
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.learners.mixed_advantages import MixedAdvantages
from tf_curiosity.learners.ppo import Losses, Ppo, finite_columns, fraction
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
        self._diagnostics = compile_once(lambda *parts: bonus.diagnostics(_minibatch(*parts)))

    def update(self, rollout: Rollout, rng: np.random.Generator) -> dict[str, float]:
        """Learn from one rollout, and return the scalars to log."""
        self.bonus.observe_rollout(rollout)
        batch = tf.nest.map_structure(as_tensor, rollout)
        batch = batch.with_extras(self._bonus_extras(batch))

        estimates = self.advantages.estimate(rollout, self._raw_bonus(rollout, [batch]))
        targets = {"advantages": estimates.for_loss, "returns": estimates.returns[..., None]}
        batch = batch.with_extras(tf.nest.map_structure(as_tensor, targets))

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
        return estimates.summary() | finite_columns(first or {})

    def _report(self, minibatch: Rollout, losses: Losses, gradients: list[tf.Tensor]) -> Tensors:
        # As in the original, `tot` leaves out the bonus, and `clipfrac` counts the steps beyond
        # the range where the clip does not apply. A bonus's diagnostics may split `dyn_loss` up.
        unclipped = tf.abs(losses.by_step["clipped_pg"] - losses.by_step["pg"]) > 1e-6
        return losses.means() | {
            "tot": losses.ppo,
            "clipfrac": fraction(unclipped),
            "dyn_loss": losses.bonus,
        }


def _minibatch(batch: Rollout, rows: tf.Tensor, draws: dict[str, Any]) -> Rollout:
    return take_rows(batch, rows).with_extras(draws)
