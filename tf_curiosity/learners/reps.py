"""Relative entropy policy search (Peters, Mülling and Altün, 2010), as garage computes it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.optimize
import tensorflow as tf

from tf_curiosity.experience.episodes import Path, end_to_end
from tf_curiosity.learners.episodic import Arrays, Columns, EpisodicLearner
from tf_curiosity.learners.padding import Minibatch, table
from tf_curiosity.networks.weights import named_variables
from tf_curiosity.optimizers.optimizer import Optimizer, compiled
from tf_curiosity.policies.stochastic import StochasticPolicy

_FIRST_ETA, _LEAST_ETA = 15.0, 1e-12


class Reps(EpisodicLearner):
    checkpointed = *EpisodicLearner.checkpointed, "dual_variables"

    def __init__(
        self,
        policy: StochasticPolicy,
        optimizer: Optimizer,
        horizon: int,
        *,
        observation_bounds: tuple[Any, Any],
        first_v: np.ndarray,
        epsilon: float,
        l2_reg_dual: float,
        l2_reg_loss: float,
        dual_iterations: int,
    ) -> None:
        super().__init__(policy, optimizer, horizon)
        self.dual_variables = np.concatenate([[_FIRST_ETA], first_v])  # η, and then v
        self._bounds, self._epsilon = observation_bounds, epsilon
        self._l2_reg_dual, self._l2_reg_loss = l2_reg_dual, l2_reg_loss
        self._dual_iterations = dual_iterations
        self._dual_and_gradient = compiled(self._differentiate_dual)

    def update(self, paths: Sequence[Path], rng: np.random.Generator) -> Columns:
        steps = self.steps(paths)
        columns = {"EtaBefore": self.dual_variables[0], "DualBefore": self.dual(steps)[0]}
        self.dual_variables, *_ = scipy.optimize.fmin_l_bfgs_b(
            lambda variables: self.dual(steps, variables),
            self.dual_variables,
            bounds=[(_LEAST_ETA, None)] + [(None, None)] * (len(self.dual_variables) - 1),
            maxiter=self._dual_iterations,
        )
        columns |= {"EtaAfter": self.dual_variables[0], "DualAfter": self.dual(steps)[0]}

        cells, tables = self.pad(paths)
        columns |= self._improve_policy([self.episodes(cells, steps)], cells, tables, rng)
        return columns | self._recent_return(paths)

    def steps(self, paths: Sequence[Path]) -> tuple[tf.Tensor, tf.Tensor]:
        """Each step's reward, and its change of features. There are none after a last step."""
        lengths = [len(path["rewards"]) for path in paths]
        clipped = np.clip(end_to_end(paths, "observations"), *self._bounds)
        time = np.concatenate(list(map(np.arange, lengths))) / self.horizon
        features = np.hstack([clipped, clipped**2, time[:, None] ** [1, 2, 3, 0]])
        following = np.roll(features, -1, axis=0)
        following[np.cumsum(lengths) - 1] = 0
        arrays = end_to_end(paths, "rewards"), following - features
        rewards, changes = (tf.constant(each, tf.float32) for each in arrays)
        return rewards, changes

    def dual(
        self, steps: tuple[tf.Tensor, ...], variables: np.ndarray | None = None
    ) -> tuple[float, np.ndarray]:
        """Its value and gradient, by default at the present η and v."""
        variables = self.dual_variables if variables is None else variables
        value, gradient = self._dual_and_gradient(variables.astype(np.float32), *steps)
        return float(value), gradient.numpy().astype(np.float64)

    def _differentiate_dual(
        self, variables: tf.Tensor, rewards: tf.Tensor, changes: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(variables)
            eta, scaled = variables[0], _scaled_errors(variables, rewards, changes)
            peak = tf.reduce_max(scaled)
            log_mean_exp = tf.math.log(tf.reduce_mean(tf.exp(scaled - peak)))
            dual = eta * self._epsilon + eta * log_mean_exp + eta * peak
            dual += self._l2_reg_dual * (tf.square(eta) + tf.square(1 / eta))
        return dual, tape.gradient(dual, variables)

    def episodes(self, cells: np.ndarray, steps: tuple[tf.Tensor, ...]) -> Arrays:
        scaled = _scaled_errors(tf.constant(self.dual_variables, tf.float32), *steps)
        return {"cells": cells, "scaled_errors": table(scaled.numpy())[cells]}

    def loss(self, episodes: Arrays, tables: Arrays) -> tf.Tensor:
        batch = Minibatch(episodes["cells"], tables)
        log_prob = self._log_prob(self._distribution(batch.tables), batch)[1:]
        scaled = batch.real(episodes["scaled_errors"])
        weights = tf.exp(scaled - tf.reduce_max(scaled))  # As in garage, they are not normalised.
        return -tf.reduce_mean(log_prob * weights) + self._l2_reg_loss * self._kernels_size()

    def _kernels_size(self) -> tf.Tensor:
        variables = named_variables(self.policy, "policy").items()
        kernels = [v for name, v in variables if "/hidden" in name and name.endswith("kernel")]
        return sum(tf.reduce_mean(tf.square(kernel)) for kernel in kernels) / max(len(kernels), 1)


def _scaled_errors(variables: tf.Tensor, rewards: tf.Tensor, changes: tf.Tensor) -> tf.Tensor:
    """The undiscounted Bellman errors, over η."""
    return (rewards + tf.linalg.matvec(changes, variables[1:])) / variables[0]
