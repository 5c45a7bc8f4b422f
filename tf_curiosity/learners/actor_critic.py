"""A2C and ACKTR as pytorch-a2c-ppo-acktr computed them in 2017, and what its PPO shares."""

import math
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.config.kfac import KfacSettings
from tf_curiosity.execution.compiling import compile_once, suits_xla
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.learners.minibatches import finite_arrays, mean_gradients
from tf_curiosity.maths.returns import generalised_advantages
from tf_curiosity.networks.tensors import Tensors, merge_axes, time_first
from tf_curiosity.networks.weights import named_variables, trainable
from tf_curiosity.optimizers.kfac import Kfac
from tf_curiosity.optimizers.rmsprop import RmsProp
from tf_curiosity.policies.actor_critic import ActorCritic, ForwardOutputs
from tf_curiosity.policies.heads import LogStdHead
from tf_curiosity.state import Checkpointed, Stateful

Arrays = dict[str, np.ndarray]


class ActorCriticLearner(Checkpointed):
    steps_per_update = 1
    optimizer: Stateful
    checkpointed: tuple[str, ...] = ("optimizer",)

    def __init__(
        self,
        policy: ActorCritic,
        *,
        gamma: float,
        lam: float,
        entropy_coef: float,
        value_loss_coef: float,
        true_entropy: bool,
        shared_encoding_filter: bool,
    ) -> None:
        self.policy, self._variables = policy, trainable(named_variables(policy))
        self._gamma, self._lam = gamma, lam
        self._entropy_coef, self._value_loss_coef = entropy_coef, value_loss_coef
        self._true_entropy = true_entropy or not isinstance(policy.head, LogStdHead)
        self._shared_encoding_filter = shared_encoding_filter
        self._jit_compile = suits_xla(policy.observations)

    def update(self, rollout: Rollout, rng: np.random.Generator) -> dict[str, float]:
        """Gives the last optimiser step's terms."""
        terms = self.optimise(self.batch(rollout), rng)
        return {name: each.flat[-1] for name, each in terms.items()}

    def batch(self, rollout: Rollout) -> Arrays:
        """Flat, with time as the slower axis."""
        values, continues = rollout.values[..., 0], 1 - rollout.news[:, 1:]
        gae = generalised_advantages(rollout.rewards, values, continues, self._gamma, self._lam)
        by_env = dict(rollout.records) | {
            "observations": rollout.observations[:, :-1],
            "actions": rollout.actions,
            "rewards": rollout.rewards,
            "values": values[:, :-1],
            "returns": gae + values[:, :-1],
        }
        return {k: merge_axes(time_first(x)) for k, x in by_env.items()}

    def optimise(self, batch: Arrays, rng: np.random.Generator) -> Arrays:
        """Gives the terms of each step, from before it."""
        raise NotImplementedError

    def entropy(self, outputs: ForwardOutputs, log_prob: tf.Tensor) -> tf.Tensor:
        """The original's for a Gaussian is no entropy: it grows with the actions' likelihood."""
        if self._true_entropy:
            return outputs.distribution.entropy()
        return 0.5 + math.log(2 * math.pi) + log_prob

    def observe_rollout(self, batch: Tensors) -> None:
        """So the rollout used the old statistics, and the loss uses the new."""
        if self.policy.obs_filter and not self.policy.filters_every_pass:
            self.policy.obs_filter.update(batch["observations"])
        if self.policy.enc_filter:
            shape = [-1] if self._shared_encoding_filter else batch["encodings"].shape
            self.policy.enc_filter.update(tf.reshape(batch["encodings"], shape))

    def _terms(
        self, outputs: ForwardOutputs, log_prob: tf.Tensor, objective: tf.Tensor, returns: tf.Tensor
    ) -> Tensors:
        value_loss, entropy = tf.square(returns - outputs.values), self.entropy(outputs, log_prob)
        return {
            "loss": self._value_loss_coef * value_loss - objective - self._entropy_coef * entropy,
            "value_loss": value_loss,
            "policy_loss": -objective,
            "pol_entropy": -entropy,
        }

    def _a2c_terms(
        self, outputs: ForwardOutputs, log_prob: tf.Tensor, returns: tf.Tensor
    ) -> Tensors:
        advantages = tf.stop_gradient(returns - outputs.values)
        return self._terms(outputs, log_prob, advantages * log_prob, returns)


class A2c(ActorCriticLearner):
    optimizer: RmsProp

    def __init__(
        self,
        policy: ActorCritic,
        *,
        lr: float,
        alpha: float,
        eps: float,
        max_grad_norm: float,
        **options: Any,
    ) -> None:
        super().__init__(policy, **options)
        self.optimizer = RmsProp(self._variables, lr, alpha, eps)
        self._max_grad_norm = max_grad_norm
        self._compiled_step = compile_once(self._step, jit_compile=self._jit_compile)

    def optimise(self, batch: Arrays, rng: np.random.Generator) -> Arrays:
        return finite_arrays(self._compiled_step(batch))

    def _step(self, batch: Tensors) -> Tensors:
        def terms(part: Tensors) -> Tensors:
            outputs = self.policy.forward(part["observations"])
            log_prob = outputs.distribution.log_prob(part["actions"])
            return self._a2c_terms(outputs, log_prob, part["returns"])

        self.observe_rollout(batch)
        gradients, means = mean_gradients(terms, self.optimizer.variables, batch)
        if self._max_grad_norm:  # With PyTorch's epsilon.
            scale = tf.minimum(1.0, self._max_grad_norm / (tf.linalg.global_norm(gradients) + 1e-6))
            gradients = [scale * gradient for gradient in gradients]
        self.optimizer.apply(gradients)
        return means


class Acktr(ActorCriticLearner):
    """A2C's loss under K-FAC (Wu et al., 2017)."""

    optimizer: Kfac

    def __init__(self, policy: ActorCritic, kfac: KfacSettings, **options: Any) -> None:
        super().__init__(policy, **options)
        taps = policy.forward(policy.observations.blank()).taps
        self.optimizer = Kfac(self._variables, taps, kfac)
        self._compiled_step = compile_once(self._step)  # XLA's decompositions are slow.

    def optimise(self, batch: Arrays, rng: np.random.Generator) -> Arrays:
        noise = rng.standard_normal(batch["returns"].shape, np.float32)
        return finite_arrays(self._compiled_step(batch, noise))

    def _step(self, batch: Tensors, value_noise: tf.Tensor) -> Tensors:
        self.observe_rollout(batch)
        with tf.GradientTape(persistent=True) as tape:
            outputs = self.policy.forward(batch["observations"])
            log_prob = outputs.distribution.log_prob(batch["actions"])
            terms = self._a2c_terms(outputs, log_prob, batch["returns"])
            means = {name: tf.reduce_mean(each) for name, each in terms.items()}
            sampled_values = tf.stop_gradient(outputs.values + value_noise)
            fisher_loss = -tf.reduce_mean(log_prob + tf.square(outputs.values - sampled_values))
        gradients = tape.gradient(means.pop("loss"), self.optimizer.variables)
        at_outputs = tape.gradient(fisher_loss, [tap.outputs for tap in outputs.taps])
        return means | {"nu": self.optimizer.apply(gradients, outputs.taps, at_outputs)}
