"""Twin delayed DDPG (Fujimoto, van Hoof and Meger, 2018), as garage computes it."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.experience.transitions import Transitions
from tf_curiosity.learners.ddpg import (
    REPORTS,
    Trained,
    actor_critic_columns,
    fit_critic,
    improve_actor,
    value,
)
from tf_curiosity.learners.off_policy import OffPolicyLearner
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.state import State


class Td3(OffPolicyLearner):
    def __init__(
        self,
        actor: Trained,
        critics: tuple[Trained, Trained],
        *,
        action_size: int,
        discount: float,
        reward_scale: float,
        target_update_tau: float,
        return_range: tuple[float, float],
        noise_sigma: float,
        noise_clip: float,
        actor_update_period: int,
        delay_by_step: bool,
        jit_compile: bool,
    ) -> None:
        parts: dict[str, Any] = {"policy": actor, "qf": critics[0], "qf2": critics[1]}
        super().__init__(parts, REPORTS, jit_compile)
        self.actor, self.critics = actor, critics
        self._discount, self._reward_scale, self._tau = discount, reward_scale, target_update_tau
        self._action_size, self._noise_sigma, self._noise_clip = (
            action_size,
            noise_sigma,
            noise_clip,
        )
        self._period, self._delay_by_step = actor_update_period, delay_by_step
        self._return_range = return_range
        self._steps_planned = 0
        self._latest_policy_loss = tf.Variable(0.0, trainable=False)

    def draw(self, rng: np.random.Generator, cycle: int, shape: tuple[int, ...]) -> dict[str, Any]:
        steps = self._steps_planned + np.arange(shape[0])
        self._steps_planned += shape[0]
        # garage counts cycles, so whole cycles go with and without the actor.
        clock = steps if self._delay_by_step else cycle
        return {
            "noise": rng.standard_normal((*shape, self._action_size), np.float32),
            "moves_actor": (clock % self._period == 0) | (steps == 0),
        }

    def step(self, batch: Transitions, draws: Tensors) -> Tensors:
        clip = self._noise_clip
        noise = tf.clip_by_value(self._noise_sigma * draws["noise"], -clip, clip)
        next_actions = self.actor.target(batch.next_observations) + noise  # not clipped to bounds
        next_q = tf.minimum(
            *(value(each.target, batch.next_observations, next_actions) for each in self.critics)
        )
        y = self._reward_scale * batch.rewards + self._discount * (1 - batch.terminals) * next_q
        y = tf.clip_by_value(y, *self._return_range)

        (loss_1, q_1), (loss_2, q_2) = (fit_critic(critic, batch, y) for critic in self.critics)
        tf.cond(draws["moves_actor"], lambda: self._move_actor(batch.observations), lambda: None)
        return {
            "qf_loss": tf.minimum(loss_1, loss_2),
            "y": y,
            "q": tf.where(loss_1 < loss_2, q_1, q_2),
            "policy_loss": self._latest_policy_loss.read_value(),
        }

    def _move_actor(self, observations: tf.Tensor) -> None:
        self._latest_policy_loss.assign(improve_actor(self.actor, self.critics[0], observations))
        for network in self.actor, *self.critics:
            network.target.follow(self._tau)

    def columns_at_evaluation(self, epoch: int) -> dict[str, float]:
        return actor_critic_columns(self.summaries, epoch)

    def get_state(self) -> State:
        own = {"steps": self._steps_planned, "policy_loss": float(self._latest_policy_loss)}
        return super().get_state() | own

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._steps_planned = state["steps"]
        self._latest_policy_loss.assign(state["policy_loss"])
