"""garage's natural policy optimisation. VPG, PPO and TRPO are its losses and optimizers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.experience.episodes import Path
from tf_curiosity.learners.episodic import Arrays, Columns
from tf_curiosity.learners.minibatches import clipped_surrogate
from tf_curiosity.learners.padding import Minibatch
from tf_curiosity.learners.policy_gradient import PolicyGradient
from tf_curiosity.optimizers.optimizer import compiled


class Npo(PolicyGradient):
    def __init__(
        self,
        *parts: Any,
        pg_loss: str,
        entropy_method: str,
        use_neg_logli_entropy: bool,
        stop_entropy_gradient: bool,
        **options: Any,
    ) -> None:
        super().__init__(*parts, **options)
        self._pg_loss, self._entropy_method = pg_loss, entropy_method
        self._neg_logli, self._stop_entropy_gradient = use_neg_logli_entropy, stop_entropy_gradient
        self.entropies = compiled(self._entropy_grid)

    def update(self, paths: Sequence[Path], rng: np.random.Generator) -> Columns:
        cells, tables = self.pad(paths)
        estimates = self.estimate(paths, cells)
        episodes = {"cells": cells, "advantages": estimates.advantages}
        columns = self._improve_policy([episodes], cells, tables, rng)

        entropies = self.entropies(cells, tables).numpy()
        added = (self._entropy_method == "max") * self._ent_coeff * entropies
        columns |= self._fit_baseline(paths, cells, estimates, added, rng)
        # As in garage, the sum is over the padding too, so short episodes inflate it.
        entropy = entropies.sum(dtype=np.float64) / np.count_nonzero(cells)
        columns |= self._of_policy({"Entropy": entropy, "Perplexity": np.exp(entropy)})
        return columns | self._recent_return(paths)

    def loss(self, episodes: Arrays, tables: Arrays) -> tf.Tensor:
        batch = Minibatch(episodes["cells"], tables)
        log_prob, entropy = self._log_prob_and_entropy(batch)
        added = self._ent_coeff * batch.spread(entropy) if self._entropy_method == "max" else None
        advantages = batch.real(self.advantages(episodes, added))

        ratio = tf.exp(log_prob[1:] - batch.tables["old_log_prob"][1:])
        if self._pg_loss == "vanilla":
            objective = log_prob[1:] * advantages
        elif self._pg_loss == "surrogate":
            objective = ratio * advantages
        else:
            objective = clipped_surrogate(ratio, advantages, self._clip)
        if self._entropy_method == "regularized":
            objective += self._ent_coeff * entropy[1:]
        return -tf.reduce_mean(objective)

    def _log_prob_and_entropy(self, batch: Minibatch) -> tuple[tf.Tensor, tf.Tensor]:
        distribution = self._distribution(batch.tables)
        log_prob = self._log_prob(distribution, batch)
        entropy = self._softened(-log_prob if self._neg_logli else distribution.entropy())
        return log_prob, tf.stop_gradient(entropy) if self._stop_entropy_gradient else entropy

    def _entropy_grid(self, cells: tf.Tensor, tables: Arrays) -> tf.Tensor:
        batch = Minibatch(cells, tables)
        return batch.spread(self._log_prob_and_entropy(batch)[1])
