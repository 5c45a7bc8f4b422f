"""PPO as baselines' ppo2 runs it: shuffled steps, and clips on the values and the gradient too."""

import functools
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf_curiosity.execution.compiling import compile_once, suits_xla
from tf_curiosity.execution.forms import for_rollouts
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.learners.minibatches import (
    clipped_surrogate,
    finite_arrays,
    mean_gradients,
    over_minibatches,
)
from tf_curiosity.maths.returns import explained_variance, generalised_advantages
from tf_curiosity.networks.tensors import Tensors, merge_axes
from tf_curiosity.networks.weights import named_variables, trainable
from tf_curiosity.optimizers.adam import Adam
from tf_curiosity.optimizers.clipping import clipped
from tf_curiosity.policies.with_value import ValuePolicy
from tf_curiosity.process.ranks import ranks
from tf_curiosity.state import Checkpointed


class Ppo2(Checkpointed):
    checkpointed = "optimizer", "_updates"

    def __init__(
        self,
        policy: ValuePolicy,
        decays: Callable[[int], tuple[float, float]],
        *,
        lr: float,
        cliprange: float,
        gamma: float,
        lam: float,
        ent_coef: float,
        vf_coef: float,
        max_grad_norm: float,
        nminibatches: int,
        noptepochs: int,
    ) -> None:
        """`decays` gives the factors on `lr` and `cliprange` after a number of updates."""
        self.policy, self._decays, self._updates = policy, decays, 0
        self.optimizer = Adam(trainable(named_variables(policy)), lr, epsilon=1e-5)
        self._cliprange, self._gamma, self._lam = cliprange, gamma, lam
        self._ent_coef, self._vf_coef, self._max_grad_norm = ent_coef, vf_coef, max_grad_norm
        self._nminibatches, self._noptepochs = nminibatches, noptepochs
        self.steps_per_update = nminibatches * noptepochs
        # XLA takes the whole update, unless the ranks' messages cut it into parts.
        xla, alone = suits_xla(policy.observations) or policy.is_small, ranks().count == 1
        self._slices = not (policy.recurrent or policy.is_small)
        self.train = compile_once(self._train, jit_compile=xla and alone)
        part = functools.partial(tf.function, autograph=False, jit_compile=xla)
        self._local_gradients = self._backward if alone else part(self._backward)
        self._apply = self.optimizer.apply if alone else part(self.optimizer.apply)

    def update(self, rollout: Rollout, rng: np.random.Generator) -> dict[str, float]:
        values, continues = rollout.values[..., 0], 1 - rollout.news[:, 1:]
        gae = generalised_advantages(rollout.rewards, values, continues, self._gamma, self._lam)
        by_env = {
            "observations": rollout.observations[:, :-1],
            "actions": rollout.actions,
            "neglogp": rollout.neglogp,
            "values": values[:, :-1],
            "returns": gae + values[:, :-1],
        }
        batch = {name: merge_axes(each) for name, each in by_env.items()}
        explained = explained_variance(batch["values"], batch["returns"])
        if self.policy.recurrent:  # A row is then an environment's whole sequence.
            batch = by_env | {"news": rollout.news[:, :-1], "state": rollout.initial_state}
        rows = len(batch["values"])
        order = np.concatenate([rng.permutation(rows) for _ in range(self._noptepochs)])
        decays = np.array(self._decays(self._updates), np.float32)
        self._updates += ranks().count  # The schedules count the updates of a single rank.
        terms = finite_arrays(self.train(batch, order, decays))
        losses = {f"loss/{name}": each.mean() for name, each in terms.items()}
        return {"misc/explained_variance": explained} | losses

    def _train(self, batch: Tensors, order: tf.Tensor, decays: tf.Tensor) -> Tensors:
        def step(minibatch: Tensors) -> Tensors:
            gradients, terms = self.gradients(minibatch, self._cliprange * decays[1])
            self._apply(gradients, decays[0])
            return terms

        return over_minibatches(step, batch, order, order.shape[0] // self.steps_per_update)

    def gradients(self, minibatch: Tensors, clip: tf.Tensor) -> tuple[list[tf.Tensor], Tensors]:
        gradients, terms = self._local_gradients(minibatch, clip)
        return clipped(ranks().average(gradients), self._max_grad_norm), terms

    def _backward(self, minibatch: Tensors, clip: tf.Tensor) -> tuple[list[tf.Tensor], Tensors]:
        advantages = minibatch["returns"] - minibatch["values"]
        mean, variance = tf.nn.moments(advantages, axes=list(range(advantages.shape.rank)))
        minibatch = minibatch | {"advantages": (advantages - mean) / (tf.sqrt(variance) + 1e-8)}
        return mean_gradients(
            lambda part: self._terms(part, clip), self.optimizer.variables, minibatch, self._slices
        )

    def _terms(self, batch: Tensors, clip: tf.Tensor) -> Tensors:
        policy = for_rollouts(self.policy)
        if policy.recurrent:
            distribution, values, *_ = policy(
                batch["observations"], batch["news"], batch["state"], {}
            )
            values = values[..., 0]
        else:
            distribution, values = policy.evaluate_rows(batch["observations"])
        log_ratio = distribution.log_prob(batch["actions"]) + batch["neglogp"]
        ratio, entropy = tf.exp(log_ratio), distribution.entropy()
        policy_loss = -clipped_surrogate(ratio, batch["advantages"], clip)
        # As in the original, the ratio's range also clips the value, in units of reward.
        near_old = batch["values"] + tf.clip_by_value(values - batch["values"], -clip, clip)
        errors = tf.square(values - batch["returns"]), tf.square(near_old - batch["returns"])
        value_loss = 0.5 * tf.maximum(*errors)
        return {
            "loss": policy_loss - self._ent_coef * entropy + self._vf_coef * value_loss,
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "policy_entropy": entropy,
            "approxkl": 0.5 * tf.square(log_ratio),
            "clipfrac": tf.cast(tf.abs(ratio - 1) > clip, tf.float32),
        }
