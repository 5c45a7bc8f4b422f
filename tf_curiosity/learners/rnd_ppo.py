"""PPO as RND runs it: no shuffling, no clipping of values or gradients, no annealing."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.errors import RunError
from tf_curiosity.learners.dual_advantages import DualAdvantages
from tf_curiosity.networks.buffers import as_tensor
from tf_curiosity.networks.compiling import compile_once
from tf_curiosity.networks.slices import gradients_in_slices, map_slices, slice_size
from tf_curiosity.networks.weights import named_variables, trainable
from tf_curiosity.optimizers.adam import Adam
from tf_curiosity.policies.policy import Policy
from tf_curiosity.rollout import Rollout
from tf_curiosity.state import State

Terms = dict[str, tf.Tensor]


class RndPpo:
    """Trains a policy with two value heads and its bonus, in one Adam step."""

    def __init__(
        self,
        policy: Policy,
        bonus: Bonus,
        advantages: DualAdvantages,
        *,
        nepochs: int,
        nminibatches: int,
        lr: float,
        cliprange: float,
        ent_coef: float,
        vf_coef: float,
    ) -> None:
        self.policy, self.bonus, self.advantages = policy, bonus, advantages
        self.optimizer = Adam(trainable(named_variables(policy) | named_variables(bonus)), lr)
        self._nepochs, self._nminibatches = nepochs, nminibatches
        self._cliprange, self._ent_coef, self._vf_coef = cliprange, ent_coef, vf_coef
        self._bonus_rewards = _compile_in_slices(bonus.rewards)
        self._bonus_extras = _compile_in_slices(bonus.prepare)
        self.step = compile_once(self._step)

    @property
    def steps_per_update(self) -> int:
        return self._nepochs * self._nminibatches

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
                draws = self.bonus.draw(rng, tuple(minibatch.actions.shape))
                terms = self.step(minibatch.with_extras(draws))

        # Like the original, report the last minibatch alone.
        scalars = {f"opt_{name}": term.numpy() for name, term in terms.items()}
        if broken := [name for name, scalar in scalars.items() if not math.isfinite(scalar)]:
            raise RunError(f"the loss is no longer finite ({', '.join(broken)})")
        return estimates.summary() | scalars

    def gradients(self, minibatch: Rollout) -> tuple[list[tf.Tensor], Terms]:
        """The loss's gradient for each of the optimiser's variables, and the terms to log."""
        envs, steps = minibatch.actions.shape
        policy_gradients, ppo_loss, per_step = gradients_in_slices(
            self._ppo_loss, self.policy, minibatch, slice_size(envs, steps)
        )
        bonus_gradients, auxloss, _ = gradients_in_slices(
            lambda batch: (self.bonus.training_loss(batch), {}),
            self.bonus,
            minibatch,
            slice_size(envs, math.ceil(steps * self.bonus.proportion)),
        )
        gradients = policy_gradients + bonus_gradients
        terms = {name: tf.reduce_mean(values) for name, values in per_step.items()}
        return gradients, terms | self.bonus.diagnostics(minibatch) | {
            "tot": ppo_loss + auxloss,
            "auxloss": auxloss,
            "maxkl": tf.reduce_max(per_step["approxkl"]),
            "gradnorm": tf.linalg.global_norm(gradients),
        }

    def _step(self, minibatch: Rollout) -> Terms:
        gradients, terms = self.gradients(minibatch)
        self.optimizer.apply(gradients)
        return terms

    def _ppo_loss(self, batch: Rollout) -> tuple[tf.Tensor, Terms]:
        """The loss, and its terms for each step."""
        distribution, values, _ = self.policy(
            batch.observations[:, :-1], batch.news[:, :-1], batch.initial_state
        )
        log_ratio = distribution.log_prob(batch.actions) + batch.neglogp
        ratio = tf.exp(log_ratio)
        clipped_ratio = tf.clip_by_value(ratio, 1 - self._cliprange, 1 + self._cliprange)
        advantages = batch.extras["advantages"]
        pg = tf.maximum(-advantages * ratio, -advantages * clipped_ratio)
        vf = 0.5 * self._vf_coef * tf.reduce_sum(tf.square(values - batch.extras["returns"]), -1)
        ent = distribution.entropy()
        return tf.reduce_mean(pg - self._ent_coef * ent + vf), {
            "pg": pg,
            "vf": vf,
            "ent": ent,
            "approxkl": 0.5 * tf.square(log_ratio),
            "clipfrac": tf.cast(tf.abs(ratio - 1) > self._cliprange, tf.float32),
        }

    def _minibatch(self, arrays: Any, index: int) -> Any:
        return tf.nest.map_structure(
            lambda array: as_tensor(np.split(array, self._nminibatches)[index]), arrays
        )

    def get_state(self) -> State:
        return {"optimizer": self.optimizer.get_state(), "advantages": self.advantages.get_state()}

    def set_state(self, state: State) -> None:
        self.optimizer.set_state(state["optimizer"])
        self.advantages.set_state(state["advantages"])


def _compile_in_slices(function: Callable[[Rollout], Any]) -> Callable[[Rollout], Any]:
    return compile_once(
        lambda rollout: map_slices(function, rollout, slice_size(*rollout.actions.shape))
    )
