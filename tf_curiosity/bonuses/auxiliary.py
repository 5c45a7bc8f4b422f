"""Networks that learn beside a bonus, in the same optimiser step, and give no reward."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus, LossPart
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks.model import Model
from tf_curiosity.networks.tensors import Tensors


class Auxiliary(Model):
    """Its methods are those of a `Bonus`."""

    def prepare(self, rollout: Rollout) -> Tensors:
        return {}

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, Any]:
        return {}

    def loss_parts(self, minibatch: Rollout) -> list[LossPart]:
        return []

    def diagnostics(self, minibatch: Rollout) -> Tensors:
        return {}


class WithAuxiliary(Bonus):
    def __init__(self, main: Bonus, auxiliary: Auxiliary) -> None:
        super().__init__(main.observation_space, main.action_space)
        self.main, self.auxiliary = main, auxiliary
        self.sees_final_observations = main.sees_final_observations

    def call(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor
    ) -> tf.Tensor:
        return self.main(observation, action, next_observation)

    def rewards(self, rollout: Rollout) -> tf.Tensor:
        return self.main.rewards(rollout)

    def observe(self, observations: np.ndarray) -> None:
        self.main.observe(observations)

    def observe_rollout(self, rollout: Rollout) -> None:
        self.main.observe_rollout(rollout)

    def prepare(self, rollout: Rollout) -> Tensors:
        return self.main.prepare(rollout) | self.auxiliary.prepare(rollout)

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, Any]:
        return self.main.draw(rng, shape) | self.auxiliary.draw(rng, shape)

    def loss_parts(self, minibatch: Rollout) -> list[LossPart]:
        return self.main.loss_parts(minibatch) + self.auxiliary.loss_parts(minibatch)

    def diagnostics(self, minibatch: Rollout) -> Tensors:
        return self.main.diagnostics(minibatch) | self.auxiliary.diagnostics(minibatch)
