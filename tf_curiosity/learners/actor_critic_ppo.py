"""PPO as pytorch-a2c-ppo-acktr computed it in 2017, and as its two forks do."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.execution.compiling import compile_once
from tf_curiosity.execution.slices import map_slices, sample_weight, slice_size
from tf_curiosity.learners.actor_critic import ActorCriticLearner, Arrays
from tf_curiosity.learners.minibatches import (
    clipped_surrogate,
    finite_arrays,
    mean_gradients,
    over_minibatches,
)
from tf_curiosity.networks.target import Target
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.optimizers.adam import Adam
from tf_curiosity.optimizers.clipping import clipped
from tf_curiosity.policies.actor_critic import ActorCritic, ForwardOutputs, MlpPolicySeparate


class ActorCriticPpo(ActorCriticLearner):
    """The values are not clipped."""

    optimizer: Adam
    checkpointed = "optimizer", "_updates"

    def __init__(
        self,
        policy: ActorCritic,
        decays: Callable[[int], tuple[float, float]],
        *,
        lr: float,
        eps: float,
        clip_param: float,
        ppo_epoch: int,
        max_grad_norm: float,
        rows: int,
        minibatch_size: int,
        **options: Any,
    ) -> None:
        """`decays` gives the factors on `lr` and `clip_param` after a number of updates."""
        super().__init__(policy, **options)
        self.optimizer = Adam(self._variables, lr, epsilon=eps)
        self._decays, self._updates, self._clip_param = decays, 0, clip_param
        self._epochs, self._rows, self._size = ppo_epoch, rows, minibatch_size
        self._max_grad_norm = max_grad_norm
        self.steps_per_update = ppo_epoch * math.ceil(self._rows / minibatch_size)
        self._compiled_start = compile_once(self._start, jit_compile=self._jit_compile)
        self._compiled_epoch = compile_once(self._epoch, jit_compile=self._jit_compile)

    def optimise(self, batch: Arrays, rng: np.random.Generator) -> Arrays:
        advantages = batch["returns"] - batch["values"]
        advantages = (advantages - advantages.mean()) / (advantages.std(ddof=1) + 1e-5)
        tensors = tf.nest.map_structure(tf.identity, batch | {"advantages": advantages})
        tensors |= self._compiled_start(tensors)
        decays = np.array(self._decays(self._updates), np.float32)
        self._updates += 1
        epochs = [
            finite_arrays(self._compiled_epoch(tensors, rng.permutation(self._rows), decays))
            for _ in range(self._epochs)
        ]
        return {name: np.concatenate([epoch[name] for epoch in epochs]) for name in epochs[0]}

    def _start(self, batch: Tensors) -> Tensors:
        """The filter has moved since the rollout, so its log-probabilities would not do."""
        self.observe_rollout(batch)
        rows, *shape = batch["observations"].shape
        size = rows if self._jit_compile else slice_size(rows, sample_weight(shape))
        return {"old_log_prob": map_slices(self._log_prob, batch, size)}

    def _epoch(self, batch: Tensors, order: tf.Tensor, decays: tf.Tensor) -> Tensors:
        def step(minibatch: Tensors) -> Tensors:
            gradients, means = self._gradients(minibatch, self._clip_param * decays[1])
            self.optimizer.apply(clipped(gradients, self._max_grad_norm), decays[0])
            return means

        return over_minibatches(step, batch, order, self._size)

    def _gradients(self, minibatch: Tensors, clip: tf.Tensor) -> tuple[list[tf.Tensor], Tensors]:
        def terms(part: Tensors) -> Tensors:
            outputs = self.policy.forward(part["observations"])
            return self._ppo_terms(outputs, part, clip)

        return mean_gradients(terms, self.optimizer.variables, minibatch)

    def _ppo_terms(self, outputs: ForwardOutputs, batch: Tensors, clip: tf.Tensor) -> Tensors:
        log_prob = outputs.distribution.log_prob(batch["actions"])
        ratio = tf.exp(log_prob - batch["old_log_prob"])
        objective = clipped_surrogate(ratio, batch["advantages"], clip)
        return self._terms(outputs, log_prob, objective, batch["returns"])

    def _log_prob(self, batch: Tensors) -> tf.Tensor:
        return self.policy.forward(batch["observations"]).distribution.log_prob(batch["actions"])


class LatentPpo(ActorCriticPpo):
    """For `MlpPolicySeparate`, whose filter moves at each pass of it and of its old copy."""

    policy: MlpPolicySeparate

    def __init__(
        self, *parts: Any, trains_model: bool, rows: int, rows_to_next: int, **options: Any
    ) -> None:
        super().__init__(*parts, rows=rows - rows_to_next, **options)  # The last have no next.
        self._trains_model, self._rows_to_next = trains_model, rows_to_next
        self._old = Target(self.policy, "policy")

    def _start(self, batch: Tensors) -> Tensors:
        self._old.follow(1.0)
        return {"next_encodings": tf.roll(batch["encodings"], -self._rows_to_next, axis=0)}

    def _gradients(self, minibatch: Tensors, clip: tf.Tensor) -> tuple[list[tf.Tensor], Tensors]:
        def terms(part: Tensors) -> Tensors:
            self.policy.obs_filter.update(part["observations"])
            outputs = self.policy.forward(part["observations"])
            self.policy.obs_filter.update(part["observations"])
            with self._old.in_place():
                old = self.policy.forward(part["observations"]).distribution
                old_log_prob = tf.stop_gradient(old.log_prob(part["actions"]))
            ppo = self._ppo_terms(outputs, part | {"old_log_prob": old_log_prob}, clip)
            if not self._trains_model:
                return ppo
            following, reward = self.policy.predict_next(part["actions"], outputs.encoding)
            model_loss = tf.reduce_mean(tf.square(part["next_encodings"] - following), axis=1)
            model_loss += tf.square(part["rewards"] - reward[:, 0])
            return ppo | {"loss": ppo["loss"] + model_loss, "model_loss": model_loss}

        return mean_gradients(terms, self.optimizer.variables, minibatch)
