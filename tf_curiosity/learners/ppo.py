"""What the originals' PPOs share: the clipped loss, and one Adam step for policy and bonus."""

import functools
import math
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import keras
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.errors import RunError
from tf_curiosity.networks.compiling import compile_once
from tf_curiosity.networks.slices import gradients_in_slices, map_rollout, rollout_slice_size
from tf_curiosity.networks.weights import named_variables, trainable
from tf_curiosity.optimizers.adam import Adam
from tf_curiosity.policies.policy import Policy
from tf_curiosity.rollout import Rollout
from tf_curiosity.state import State, Stateful

Terms = dict[str, tf.Tensor]
Advantages = TypeVar("Advantages", bound=Stateful)


class Losses(NamedTuple):
    ppo: tf.Tensor
    bonus: tf.Tensor
    by_step: Terms  # [E, T] each

    def means(self) -> Terms:
        return {
            name: tf.reduce_mean(self.by_step[name]) for name in ("pg", "vf", "ent", "approxkl")
        }


class Ppo(Generic[Advantages]):
    """Nothing is clipped but the ratio, and nothing is annealed.

    A minibatch's extras hold its `advantages` [E, T] and `returns` [E, T, value heads].
    """

    def __init__(
        self,
        policy: Policy,
        bonus: Bonus,
        advantages: Advantages,
        *,
        lr: float,
        cliprange: float,
        ent_coef: float,
        vf_coef: float = 1.0,
    ) -> None:
        self.policy, self.bonus, self.advantages = policy, bonus, advantages
        self.optimizer = Adam(trainable(named_variables(policy) | named_variables(bonus)), lr)
        self._cliprange, self._ent_coef, self._vf_coef = cliprange, ent_coef, vf_coef
        self._bonus_rewards = compile_once(functools.partial(map_rollout, bonus.rewards))
        self._bonus_extras = compile_once(functools.partial(map_rollout, bonus.prepare))

    def gradients(self, minibatch: Rollout) -> tuple[list[tf.Tensor], Terms]:
        """The loss's gradient for each of the optimiser's variables, and the terms to log."""
        of_policy, ppo_loss, by_step = _gradients(self._ppo_loss, self.policy, minibatch)
        of_bonus, bonus_loss, _ = _gradients(
            lambda batch: (self.bonus.training_loss(batch), {}),
            self.bonus,
            minibatch,
            self.bonus.share_trained_on,
        )
        # A trunk that they share gets both.
        gradients = [
            tf.add_n([part[id(variable)] for part in (of_policy, of_bonus) if id(variable) in part])
            for variable in self.optimizer.variables
        ]
        return gradients, self._report(minibatch, Losses(ppo_loss, bonus_loss, by_step), gradients)

    def _report(self, minibatch: Rollout, losses: Losses, gradients: list[tf.Tensor]) -> Terms:
        """The original's log columns about one step, without their `opt_`."""
        raise NotImplementedError

    def _step(self, minibatch: Rollout) -> Terms:
        gradients, terms = self.gradients(minibatch)
        self.optimizer.apply(gradients)
        return terms

    def _ppo_loss(self, batch: Rollout) -> tuple[tf.Tensor, Terms]:
        distribution, values, _ = self.policy(
            batch.observations[:, :-1], batch.news[:, :-1], batch.initial_state
        )
        log_ratio = distribution.log_prob(batch.actions) + batch.neglogp
        ratio = tf.exp(log_ratio)
        clipped_ratio = tf.clip_by_value(ratio, 1 - self._cliprange, 1 + self._cliprange)
        advantages = batch.extras["advantages"]
        clipped_pg = -advantages * clipped_ratio
        pg = tf.maximum(-advantages * ratio, clipped_pg)
        vf = 0.5 * self._vf_coef * tf.reduce_sum(tf.square(values - batch.extras["returns"]), -1)
        ent = distribution.entropy()
        return tf.reduce_mean(pg - self._ent_coef * ent + vf), {
            "pg": pg,
            "vf": vf,
            "ent": ent,
            "approxkl": 0.5 * tf.square(log_ratio),
            "ratio": ratio,
            "clipped_pg": clipped_pg,
        }

    def get_state(self) -> State:
        return {"optimizer": self.optimizer.get_state(), "advantages": self.advantages.get_state()}

    def set_state(self, state: State) -> None:
        self.optimizer.set_state(state["optimizer"])
        self.advantages.set_state(state["advantages"])


def share(flags: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.cast(flags, tf.float32))


def finite_columns(terms: Terms) -> dict[str, float]:
    columns = {f"opt_{name}": term.numpy() for name, term in terms.items()}
    if broken := [name for name, scalar in columns.items() if not math.isfinite(scalar)]:
        raise RunError(
            f"the loss is no longer finite ({', '.join(broken)}), as happens with too large an "
            "--lr, or rewards or a --bonus that are not finite"
        )
    return columns


def _gradients(
    loss: Callable[[Rollout], tuple[tf.Tensor, Any]],
    model: keras.Model,
    minibatch: Rollout,
    share_of_steps: float = 1.0,
) -> tuple[dict[int, tf.Tensor], tf.Tensor, Any]:
    """As `gradients_in_slices`, with the gradients by the ids of their variables."""
    variables = list(trainable(named_variables(model)).values())
    size = rollout_slice_size(minibatch, share_of_steps)
    gradients, mean, rows = gradients_in_slices(loss, variables, minibatch, size)
    return dict(zip(map(id, variables), gradients, strict=True)), mean, rows
