"""What NPO and task embedding share: garage's advantages, and the fit of the baseline."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_curiosity.experience.episodes import Path, end_to_end
from tf_curiosity.learners.episodic import Arrays, Columns, EpisodicLearner
from tf_curiosity.learners.padding import discounted, table
from tf_curiosity.maths.discounting import discounted_sums
from tf_curiosity.optimizers.optimizer import Optimizer
from tf_curiosity.policies.stochastic import StochasticPolicy
from tf_curiosity.value_functions.baseline import Baseline


class Gae(NamedTuple):
    """Grids [N, T], from the task's rewards alone."""

    rewards: np.ndarray
    baselines: np.ndarray
    advantages: np.ndarray  # not yet centred


class PolicyGradient(EpisodicLearner):
    checkpointed: Sequence[str] = *EpisodicLearner.checkpointed, "baseline"

    def __init__(
        self,
        policy: StochasticPolicy,
        baseline: Baseline,
        optimizer: Optimizer,
        horizon: int,
        *,
        discount: float,
        gae_lambda: float,
        center_adv: bool,
        lone_episode: str,
        positive_adv: bool,
        lr_clip_range: float,
        max_kl_step: float,
        policy_ent_coeff: float,
        use_softplus_entropy: bool,
    ) -> None:
        super().__init__(policy, optimizer, horizon, max_kl_step)
        self.baseline = baseline
        self._discount, self._gae_lambda = discount, gae_lambda
        self._center_adv, self._positive_adv = center_adv, positive_adv
        self._centres_lone_episode = lone_episode == "centred"
        self._clip, self._ent_coeff = lr_clip_range, policy_ent_coeff
        self._softened = tf.nn.softplus if use_softplus_entropy else tf.identity

    def estimate(self, paths: Sequence[Path], cells: np.ndarray) -> Gae:
        """GAE. Nothing bootstraps: the value after a last step is 0, at a time limit too."""
        rewards = table(end_to_end(paths, "rewards"))[cells]
        baselines = table(self.baseline.predict_all(paths))[cells]
        errors = rewards + self._discount * np.pad(baselines[:, 1:], [(0, 0), (0, 1)]) - baselines
        advantages = discounted_sums(errors, self._discount * self._gae_lambda)
        return Gae(rewards, baselines, advantages.astype(np.float32))

    def advantages(self, episodes: Arrays, added_rewards: tf.Tensor | None) -> tf.Tensor:
        """Of a minibatch, with rewards that depend on the weights. GAE is linear in those."""
        advantages = episodes["advantages"]
        if added_rewards is not None:
            advantages += discounted(added_rewards, self._discount * self._gae_lambda)
        if self._center_adv:  # As in garage: for each time step apart, with the padding.
            mean, variance = tf.nn.moments(advantages, axes=[0])
            if self._centres_lone_episode:  # Else nothing would be left of its advantages.
                steps = tf.cast(episodes["cells"] > 0, tf.float32)
                of_steps = tf.nn.weighted_moments(advantages, [0, 1], steps)
                alone = tf.shape(advantages)[0] == 1
                mean, variance = map(tf.where, [alone] * 2, of_steps, (mean, variance))
            advantages = (advantages - mean) * tf.math.rsqrt(variance + 1e-8)
        if self._positive_adv:
            advantages += 1e-8 - tf.reduce_min(advantages)
        return advantages

    def _fit_baseline(
        self,
        paths: Sequence[Path],
        cells: np.ndarray,
        estimates: Gae,
        added_rewards: np.ndarray,
        rng: np.random.Generator,
    ) -> Columns:
        returns = self.returns(estimates, added_rewards)
        fitted = [
            path | {"returns": row[: len(path["rewards"])]}
            for path, row in zip(paths, returns, strict=True)
        ]
        explained = _explained_variance(estimates.baselines[cells > 0], returns[cells > 0])
        return self.baseline.fit(fitted, rng) | {
            f"{self.baseline.name}/ExplainedVariance": explained
        }

    def returns(self, estimates: Gae, added_rewards: np.ndarray) -> np.ndarray:
        """As in garage, what is added on the padding flows back into the real steps."""
        return discounted_sums(estimates.rewards + added_rewards, self._discount)


def _explained_variance(predictions: np.ndarray, returns: np.ndarray) -> float:
    if np.isclose(returns.var(), 0):
        return float(predictions.var() == 0)
    return float(1 - (returns - predictions).var() / (returns.var() + 1e-8))
