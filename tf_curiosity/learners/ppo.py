"""What the originals' PPOs share: the clipped loss, and one Adam step for policy and bonus."""

import functools
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus, LossPart
from tf_curiosity.bonuses.memory import Memories
from tf_curiosity.execution.compiling import compile_once, xla_on_gpu
from tf_curiosity.execution.slices import gradients_in_slices, map_rollout, rollout_slice_size
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.learners.minibatches import finite_arrays
from tf_curiosity.networks.precision import products_in
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.networks.weights import named_variables, trainable
from tf_curiosity.optimizers.adam import Adam
from tf_curiosity.optimizers.clipping import clipped
from tf_curiosity.policies.policy import Policy
from tf_curiosity.process.ranks import ranks
from tf_curiosity.state import State, Stateful

Advantages = TypeVar("Advantages", bound=Stateful)


class Losses(NamedTuple):
    ppo: tf.Tensor
    of_bonus: Tensors  # by the names of its parts
    by_step: Tensors  # [E, T] each

    @property
    def bonus(self) -> tf.Tensor:
        return sum(self.of_bonus.values())

    def means(self) -> Tensors:
        return {
            name: tf.reduce_mean(self.by_step[name]) for name in ("pg", "vf", "ent", "approxkl")
        }


class Ppo(Generic[Advantages]):
    """Values are not clipped, and nothing is annealed. A `max_grad_norm` of 0 is no limit.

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
        max_grad_norm: float = 0.0,
        precision: str = "float32",
    ) -> None:
        self.policy, self.bonus, self.advantages = policy, bonus, advantages
        self.optimizer = Adam(trainable(named_variables(policy) | named_variables(bonus)), lr)
        self._cliprange, self._ent_coef, self._vf_coef = cliprange, ent_coef, vf_coef
        self._max_grad_norm, self._precision = max_grad_norm, precision
        self._memories = Memories(bonus)
        fused = xla_on_gpu if bonus.runs_under_xla else lambda function: function
        self._bonus_scores = compile_once(fused(lambda x: map_rollout(bonus.rewards, x)))
        self._bonus_extras = compile_once(fused(lambda x: map_rollout(bonus.prepare, x)))
        self._own_gradients, self._apply = fused(self._backward), fused(self._clip_and_apply)

    def gradients(self, minibatch: Rollout) -> tuple[list[tf.Tensor], Tensors]:
        """The loss's gradient for each of the optimiser's variables, and the terms to log."""
        gradients, losses = self._own_gradients(minibatch)
        gradients = ranks().average(gradients)
        return gradients, self._report(minibatch, losses, gradients)

    def _raw_bonus(self, rollout: Rollout, parts: Sequence[Rollout]) -> np.ndarray:
        """[E, T], of a rollout whose environments are dealt out to `parts`, in their order."""
        scores = tf.nest.map_structure(
            lambda *each: np.concatenate(each), *map(self._bonus_scores, parts)
        )
        return self._memories.rewards(rollout.in_time_order(), scores)

    def _backward(self, minibatch: Rollout) -> tuple[list[tf.Tensor], Losses]:
        gradients: dict[int, list[tf.Tensor]] = {id(v): [] for v in self.optimizer.variables}

        def differentiate(part: LossPart) -> tuple[tf.Tensor, Any]:
            variables = list(trainable(named_variables(part.model)).values())
            with products_in(self._precision):
                own, loss, by_step = _differentiate(part, variables, minibatch)
            for variable, gradient in zip(variables, own, strict=True):
                gradients[id(variable)].append(gradient)  # Parts may share a trunk.
            return loss, by_step

        of_members = [
            differentiate(
                LossPart("ppo", member, functools.partial(self._ppo_loss, member), 1, own)
            )
            for member, own in self.policy.members(minibatch)
        ]
        ppo_loss, by_step = tf.nest.map_structure(lambda *terms: tf.add_n(terms), *of_members)
        of_bonus: Tensors = {}
        for part in self.bonus.loss_parts(minibatch):
            of_bonus[part.name] = of_bonus.get(part.name, 0) + differentiate(part)[0]

        totals = [tf.add_n(each) for each in gradients.values()]
        return totals, Losses(ppo_loss, of_bonus, by_step)

    def _report(self, minibatch: Rollout, losses: Losses, gradients: list[tf.Tensor]) -> Tensors:
        """The original's log columns about one step, without their `opt_`."""
        raise NotImplementedError

    def _step(self, minibatch: Rollout) -> Tensors:
        gradients, terms = self.gradients(minibatch)
        self._apply(gradients)
        return terms

    def _clip_and_apply(self, gradients: list[tf.Tensor]) -> None:
        self.optimizer.apply(clipped(gradients, self._max_grad_norm))

    def _ppo_loss(self, policy: Policy, batch: Rollout) -> tuple[tf.Tensor, Tensors]:
        distribution, values, *_ = policy.on_rollout(batch)
        log_ratio = distribution.log_prob(batch.actions) + batch.neglogp
        ratio = tf.exp(log_ratio)
        clipped_ratio = tf.clip_by_value(ratio, 1 - self._cliprange, 1 + self._cliprange)
        advantages = batch.extras["advantages"]
        clipped_pg = -advantages * clipped_ratio
        pg = tf.maximum(-advantages * ratio, clipped_pg)
        vf = 0.5 * self._vf_coef * tf.reduce_sum(tf.square(values - batch.extras["returns"]), -1)
        ent = distribution.entropy()
        by_step = {
            "pg": pg,
            "vf": vf,
            "ent": ent,
            "approxkl": 0.5 * tf.square(log_ratio),
            "ratio": ratio,
            "clipped_pg": clipped_pg,
        }
        own = batch.extras.get("loss_weights", 1.0)
        loss = tf.reduce_mean(own * (pg - self._ent_coef * ent + vf))
        return loss, {name: own * term for name, term in by_step.items()}

    def get_state(self) -> State:
        return {name: part.get_state() for name, part in self._stateful_parts().items()}

    def set_state(self, state: State) -> None:
        for name, part in self._stateful_parts().items():
            part.set_state(state[name])

    def _stateful_parts(self) -> dict[str, Stateful]:
        parts: dict[str, Stateful] = {"optimizer": self.optimizer, "advantages": self.advantages}
        return parts | {"memories": self._memories} if self.bonus.is_episodic else parts


def fraction(flags: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.cast(flags, tf.float32))


def finite_columns(terms: Tensors) -> dict[str, Any]:
    return finite_arrays({f"opt_{name}": term for name, term in terms.items()})


def _differentiate(
    part: LossPart, variables: list[tf.Variable], minibatch: Rollout
) -> tuple[list[tf.Tensor], tf.Tensor, Any]:
    def loss(batch: Rollout) -> tuple[tf.Tensor, Any]:
        result = part.loss(batch)
        return result if isinstance(result, tuple) else (result, {})

    size, wanted = rollout_slice_size(minibatch, part.share_of_steps), None
    if part.weights is not None:
        minibatch = minibatch.with_extras({"loss_weights": part.weights})
        wanted = tf.reduce_any(
            tf.reshape(part.weights > 0, (minibatch.rewards.shape[0], -1)), axis=1
        )
    return gradients_in_slices(loss, variables, minibatch, size, wanted)
