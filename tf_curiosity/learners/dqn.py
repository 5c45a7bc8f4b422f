"""Deep Q-learning (Mnih et al., 2015), as garage computes it."""

import keras
import tensorflow as tf

from tf_curiosity.execution.compiling import compile_once
from tf_curiosity.execution.forms import for_rollouts
from tf_curiosity.execution.slices import gradients_in_slices, map_slices
from tf_curiosity.experience.transitions import Transitions
from tf_curiosity.learners.off_policy import OffPolicyLearner
from tf_curiosity.networks.target import Target
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.networks.weights import named_variables, trainable
from tf_curiosity.optimizers.adam import Adam


class Dqn(OffPolicyLearner):
    def __init__(
        self,
        qf: keras.Model,
        *,
        qf_lr: float,
        discount: float,
        double_q: bool,
        broadcast_loss: bool,
        grad_norm_clipping: float | None,
        target_network_update_freq: int,
        slice_size: int,
        jit_compile: bool,
    ) -> None:
        self.qf, self.target = qf, Target(qf, "qf")
        self.optimizer = Adam(trainable(named_variables(qf, "qf")), qf_lr)
        super().__init__(
            {"target": self.target, "optimizer": self.optimizer}, ["loss"], jit_compile
        )
        self._discount, self._double_q, self._broadcast = discount, double_q, broadcast_loss
        self._max_norm, self._cycles_between_copies = grad_norm_clipping, target_network_update_freq
        self._slice_size = slice_size
        self.copy_to_target = compile_once(lambda: self.target.follow(tau=1.0))

    def step(self, batch: Transitions, draws: Tensors) -> Tensors:
        next_values = map_slices(self._next_values, batch.next_observations, self._slice_size)
        # garage's fault: every value of the batch is fitted to every reward and terminal flag.
        shape = (1, -1) if self._broadcast else (-1, 1)
        rewards, terminals = tf.reshape(batch.rewards, shape), tf.reshape(batch.terminals, shape)
        y = rewards + self._discount * (1 - terminals) * next_values

        gradients, loss, _ = gradients_in_slices(
            self._loss,
            self.optimizer.variables,
            (batch.observations, batch.actions, y),
            self._slice_size,
        )
        if self._max_norm is not None:
            gradients = [tf.clip_by_norm(gradient, self._max_norm) for gradient in gradients]
        self.optimizer.apply(gradients)
        return {"loss": loss}

    def _next_values(self, observations: tf.Tensor) -> tf.Tensor:
        qf = for_rollouts(self.qf)
        with self.target.in_place():
            values = qf(observations)
        if self._double_q:
            return _pick(values, tf.argmax(qf(observations), 1, tf.int32))
        return tf.reduce_max(values, axis=1, keepdims=True)

    def _loss(self, batch: tuple[tf.Tensor, ...]) -> tuple[tf.Tensor, tuple[()]]:
        observations, actions, y = batch
        error = y - _pick(for_rollouts(self.qf)(observations), actions)
        huber = tf.where(tf.abs(error) < 1, 0.5 * tf.square(error), tf.abs(error) - 0.5)
        return tf.reduce_mean(huber), ()

    def finish_cycle(self, cycle: int) -> None:
        if cycle % self._cycles_between_copies == 0:
            self.copy_to_target()

    def columns_at_epoch_end(self) -> dict[str, float]:
        losses = self.summaries["loss"]
        return {"DQN/QFLossMean": losses.mean, "DQN/QFLossStd": losses.std}


def _pick(values: tf.Tensor, actions: tf.Tensor) -> tf.Tensor:
    """[N, 1]. A gather would cost a scatter on the way back."""
    return tf.reduce_sum(values * tf.one_hot(actions, values.shape[1]), axis=1, keepdims=True)
