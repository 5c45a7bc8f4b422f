"""What RND's and curiosity's PPOs share: the loss, and one Adam step for policy and bonus."""

from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.bonuses.memory import Memories
from tf_curiosity.execution.compiling import compile_once, xla_on_gpu
from tf_curiosity.execution.forms import for_rollouts
from tf_curiosity.execution.losses import Loss, differentiate, gradients_of
from tf_curiosity.execution.slices import map_rollout
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.learners.minibatches import clipped_surrogate, finite_arrays
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.networks.weights import named_variables, trainable
from tf_curiosity.optimizers.adam import Adam
from tf_curiosity.optimizers.clipping import clipped
from tf_curiosity.policies.policy import Policy
from tf_curiosity.process.ranks import ranks
from tf_curiosity.state import Checkpointed, Stateful

Advantages = TypeVar("Advantages", bound=Stateful)


class PpoTerms(NamedTuple):
    """[E, T] each, under the originals' names."""

    loss: tf.Tensor
    pg: tf.Tensor
    vf: tf.Tensor
    ent: tf.Tensor
    approxkl: tf.Tensor
    ratio: tf.Tensor

    def means(self) -> Tensors:
        return {k: tf.reduce_mean(getattr(self, k)) for k in ("pg", "vf", "ent", "approxkl")}


class Ppo(Checkpointed, Generic[Advantages]):
    """Values are not clipped, and nothing is annealed. A `max_grad_norm` of 0 is no limit.

    `value_weights` multiply the loss of each value head.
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
        value_weights: Sequence[float] = (1.0,),
        max_grad_norm: float = 0.0,
        precision: str = "float32",
    ) -> None:
        self.policy, self.bonus, self.advantages = policy, bonus, advantages
        self.optimizer = Adam(trainable(named_variables(policy) | named_variables(bonus)), lr)
        self._cliprange, self._ent_coef, self._vf_coef = cliprange, ent_coef, vf_coef
        self._value_weights = np.array(value_weights, np.float32)
        self._max_grad_norm, self._precision = max_grad_norm, precision
        self._memories = Memories(bonus)
        self.checkpointed = "optimizer", "advantages", *["_memories"] * bonus.has_memory

        fused = xla_on_gpu if bonus.runs_under_xla else lambda function: function
        self._score = compile_once(fused(lambda x: map_rollout(for_rollouts(bonus).rewards, x)))
        self._prepare = compile_once(fused(lambda x: map_rollout(for_rollouts(bonus).prepare, x)))
        self._fused_backward, self._apply = fused(self._backward), fused(self._clip_and_apply)

    def terms(self, policy: Policy, batch: Rollout) -> PpoTerms:
        distribution, values, *_ = policy.on_rollout(batch)
        log_ratio = distribution.log_prob(batch.actions) + batch.neglogp
        ratio = tf.exp(log_ratio)
        pg = -clipped_surrogate(ratio, batch.advantages, self._cliprange)
        errors = tf.square(values - batch.returns) * self._value_weights
        vf = 0.5 * self._vf_coef * tf.reduce_sum(errors, axis=-1)
        ent = distribution.entropy()
        loss = pg - self._ent_coef * ent + vf
        return PpoTerms(loss, pg, vf, ent, 0.5 * tf.square(log_ratio), ratio)

    def gradients(self, minibatch: Rollout) -> tuple[list[tf.Tensor], Tensors]:
        """The loss's gradient for each of the optimiser's variables, and the terms to log."""
        gradients, terms, bonus_losses = self._fused_backward(minibatch)
        gradients = ranks().average(gradients)
        return gradients, terms.means() | self._report(minibatch, terms, bonus_losses, gradients)

    def _backward(self, minibatch: Rollout) -> tuple[list[tf.Tensor], PpoTerms, Tensors]:
        of_policy = self._policy_loss(for_rollouts(self.policy, self._precision), minibatch)
        of_bonus = for_rollouts(self.bonus, self._precision).losses_on(minibatch)
        gradients = gradients_of(self.optimizer.variables, [of_policy, *of_bonus.values()])
        return gradients, of_policy.by_step, {name: x.value for name, x in of_bonus.items()}

    def _policy_loss(self, policy: Policy, minibatch: Rollout) -> Loss:
        def loss(batch: Rollout) -> tuple[tf.Tensor, PpoTerms]:
            terms = self.terms(policy, batch)
            return tf.reduce_mean(terms.loss), terms

        return differentiate(loss, policy, minibatch)

    def _report(
        self, minibatch: Rollout, terms: PpoTerms, bonus_losses: Tensors, gradients: list[tf.Tensor]
    ) -> Tensors:
        """The original's further log columns about one step, without their `opt_`."""
        raise NotImplementedError

    def _step(self, minibatch: Rollout) -> Tensors:
        gradients, columns = self.gradients(minibatch)
        self._apply(gradients)
        return columns

    def _clip_and_apply(self, gradients: list[tf.Tensor]) -> None:
        self.optimizer.apply(clipped(gradients, self._max_grad_norm))

    def _raw_bonus(self, rollout: Rollout, parts: Sequence[Rollout]) -> np.ndarray:
        """[E, T], of a rollout whose environments are dealt out to `parts`, in their order."""
        scores = tf.nest.map_structure(
            lambda *each: np.concatenate([x.numpy() for x in each]), *map(self._score, parts)
        )
        if not self.bonus.has_memory:
            return scores
        on_host = rollout._replace(observations=np.asarray(rollout.observations))
        return self._memories.rewards(on_host.in_time_order(), scores)

    def _prepared(self, batch: Rollout) -> Rollout:
        return batch.with_extras(self._prepare(batch))


def fraction(flags: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.cast(flags, tf.float32))


def finite_columns(terms: Tensors) -> dict[str, Any]:
    return finite_arrays({f"opt_{name}": term for name, term in terms.items()})
