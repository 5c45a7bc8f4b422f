"""What garage's on-policy learners share: one optimizer call on a padded batch of episodes."""

import math
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.errors import RunError
from tf_curiosity.experience.episodes import Path
from tf_curiosity.learners.padding import Minibatch, cells_of, tables_of
from tf_curiosity.networks.distributions import Distribution, from_parameters, parameters
from tf_curiosity.optimizers.optimizer import Inputs, Optimizer, compiled
from tf_curiosity.policies.heads import CategoricalHead
from tf_curiosity.policies.stochastic import StochasticPolicy
from tf_curiosity.state import Checkpointed

Arrays = dict[str, Any]
Columns = dict[str, float]

_RECENT_EPISODES = 100


class EpisodicLearner(Checkpointed):
    """An optimizer's rows are the `episodes`: grids [N, T], among them the `cells`.

    garage's old policy is the policy at the update's start, so its outputs join the `tables`.
    """

    checkpointed: Sequence[str] = "optimizer", "_returns"
    table_names: tuple[str, ...] = ("observations", "actions")

    def __init__(
        self,
        policy: StochasticPolicy,
        optimizer: Optimizer,
        horizon: int,
        max_kl_step: float | None = None,
    ) -> None:
        self.policy, self.optimizer, self.horizon = policy, optimizer, horizon
        constraint = None if max_kl_step is None else (self.kl, max_kl_step)
        optimizer.update_opt(self.loss, policy, constraint)
        self._old_outputs = compiled(self._outputs)
        self._kl_columns = compiled(self._divergences)
        self._returns: list[float] = []  # of the latest episodes

    def update(self, paths: Sequence[Path], rng: np.random.Generator) -> Columns:
        raise NotImplementedError

    def loss(self, episodes: Arrays, tables: Arrays) -> tf.Tensor:
        raise NotImplementedError

    def kl(self, episodes: Arrays, tables: Arrays) -> tf.Tensor:
        """As in garage, its mean is over the padding too."""
        batch = Minibatch(episodes["cells"], tables)
        old = from_parameters(batch.tables["old"])
        return batch.mean_of_cells(old.kl_divergence(self._distribution(batch.tables)))

    def pad(self, paths: Sequence[Path]) -> tuple[np.ndarray, Arrays]:
        """The cells and the tables."""
        tables = self._tables(paths)
        return cells_of(paths, self.horizon), tables | self._old_outputs(tables)

    def _tables(self, paths: Sequence[Path]) -> Arrays:
        return tables_of(paths, *self.table_names)

    def _distribution(self, tables: Arrays) -> Distribution:
        return self.policy.from_features(tables["observations"])

    def _log_prob(self, distribution: Distribution, batch: Minibatch) -> tf.Tensor:
        log_prob = distribution.log_prob(batch.tables["actions"])
        # garage's padded one-hot action selects nothing.
        return (
            log_prob * batch.is_real if isinstance(self.policy.head, CategoricalHead) else log_prob
        )

    def _outputs(self, tables: Arrays) -> Arrays:
        distribution = self._distribution(tables)
        log_prob = distribution.log_prob(tables["actions"])
        return {"old": parameters(distribution), "old_log_prob": log_prob}

    def _divergences(self, episodes: Arrays, tables: Arrays) -> Arrays:
        return {"KL": self.kl(episodes, tables)}

    def _improve_policy(
        self, inputs: Inputs, cells: np.ndarray, tables: Arrays, rng: np.random.Generator
    ) -> Columns:
        before, after = minimise(self.optimizer, inputs, tables, rng)
        columns = {"LossBefore": before, "LossAfter": after, "dLoss": before - after}
        for name, value in self._kl_columns({"cells": cells}, tables).items():
            columns |= {f"{name}Before": 0.0, name: float(value)}
        return self._of_policy(columns)

    def _of_policy(self, columns: Columns) -> Columns:
        return {f"{self.policy.name}/{name}": float(value) for name, value in columns.items()}

    def _recent_return(self, paths: Sequence[Path]) -> Columns:
        returns = self._returns + [float(path["rewards"].sum()) for path in paths]
        self._returns = returns[-_RECENT_EPISODES:]
        return {"Extras/EpisodeRewardMean": statistics.fmean(self._returns)}


def minimise(
    optimizer: Optimizer, inputs: Inputs, tables: Arrays, rng: np.random.Generator
) -> tuple[float, float]:
    """Gives the loss before and after."""
    before = optimizer.loss(inputs, [tables])
    optimizer.optimize(inputs, [tables], rng)
    after = optimizer.loss(inputs, [tables])
    if not math.isfinite(before - after):
        raise RunError("the loss is no longer finite, as happens with too large a learning rate")
    return before, after
