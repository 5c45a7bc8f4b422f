"""Twin delayed DDPG (Fujimoto, van Hoof and Meger, 2018), as garage computes it."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.experience.transitions import Transitions
from tf_curiosity.learners.ddpg import Ddpg, NetworkWithTarget
from tf_curiosity.networks.tensors import Tensors


class Td3(Ddpg):
    """DDPG with two critics, noise on the target's action, and an actor that moves less often."""

    checkpointed = "_steps", "_policy_loss"

    def __init__(
        self,
        *networks: NetworkWithTarget,
        action_size: int,
        noise_sigma: float,
        noise_clip: float,
        actor_update_period: int,
        delay_by_step: bool,
        **options: Any,
    ) -> None:
        super().__init__(*networks, **options)
        self._action_size, self._sigma, self._clip = action_size, noise_sigma, noise_clip
        self._period, self._delay_by_step = actor_update_period, delay_by_step
        self._steps = 0  # that have been drawn for
        self._policy_loss = tf.Variable(0.0, trainable=False)  # of the actor's latest move

    def draw(self, rng: np.random.Generator, cycle: int, shape: tuple[int, ...]) -> dict[str, Any]:
        steps = self._steps + np.arange(shape[0])
        self._steps += shape[0]
        # garage counts cycles, so whole cycles go with and without the actor.
        clock = steps if self._delay_by_step else cycle
        return {
            "noise": rng.standard_normal((*shape, self._action_size), np.float32),
            "moves_actor": (clock % self._period == 0) | (steps == 0),
        }

    def step(self, batch: Transitions, draws: Tensors) -> Tensors:
        def move_actor() -> None:
            self._policy_loss.assign(self._move_actor_and_targets(batch.observations))

        noise = tf.clip_by_value(self._sigma * draws["noise"], -self._clip, self._clip)
        next_actions = self.actor.target(batch.next_observations) + noise  # not clipped to bounds
        y = self._targets(batch, next_actions)
        (loss_1, q_1), (loss_2, q_2) = (self._fit_critic(each, batch, y) for each in self.critics)
        tf.cond(draws["moves_actor"], move_actor, lambda: None)
        return {
            "qf_loss": tf.minimum(loss_1, loss_2),
            "y": y,
            "q": tf.where(loss_1 < loss_2, q_1, q_2),
            "policy_loss": self._policy_loss.read_value(),
        }
