"""garage's off-policy schedule. An iteration is one cycle, and an epoch of cycles logs a row."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tf_curiosity.learners.off_policy import OffPolicyLearner
from tf_curiosity.state import Checkpointed
from tf_curiosity.training.loop import Iteration
from tf_curiosity.training.off_policy.agent import GreedyAgent
from tf_curiosity.training.off_policy.evaluator import Evaluator
from tf_curiosity.training.off_policy.sampler import Sampler


class Schedule(NamedTuple):
    cycles_per_epoch: int
    env_steps_per_cycle: int
    n_train_steps: int
    buffer_batch_size: int
    min_buffer_size: int


class OffPolicyLoop(Checkpointed):
    checkpointed = "sampler", "learner", "_evaluator", "_evaluation", "_rng"
    warm_up_steps = 0

    def __init__(
        self,
        agent: GreedyAgent,
        sampler: Sampler,
        learner: OffPolicyLearner,
        evaluator: Evaluator,
        schedule: Schedule,
        rng: np.random.Generator,
    ) -> None:
        self.sampler, self.learner = sampler, learner
        self._agent, self._evaluator, self._schedule = agent, evaluator, schedule
        agent.wrapper.hand_over(sampler.copies.normalizer.observation_moments)
        self._rng = rng  # the source of every random draw outside the environments
        self._evaluation: dict[str, float] | None = None  # of this epoch, if it had one
        self.steps_per_iteration = schedule.env_steps_per_cycle
        self.rest_of_iteration = f"{schedule.n_train_steps} optimiser steps"

    def warm_up(self) -> Iterator[int]:
        self.sampler.start_episodes()
        self._evaluator.start_episodes()
        yield from ()

    def iterate(self) -> Iteration:
        sampler, learner, schedule = self.sampler, self.learner, self._schedule
        cycle = sampler.env_steps // self.steps_per_iteration
        epoch, place = divmod(cycle, schedule.cycles_per_epoch)
        normalizer = sampler.copies.normalizer

        episodes = sampler.sample(self.steps_per_iteration, self._rng)
        self._agent.wrapper.adopt(normalizer.observation_moments)
        if sampler.env_steps >= schedule.min_buffer_size:
            shape = schedule.n_train_steps, schedule.buffer_batch_size
            rows = sampler.replay.draw_rows(self._rng, shape)
            learner.train(sampler.replay, rows, learner.draw(self._rng, cycle, shape))
            learner.finish_cycle(cycle)
            if place == 0:  # As in garage, a row's evaluation is most of an epoch older than it.
                self._evaluation = {
                    "Evaluation/Iteration": cycle,
                    **self._evaluator.columns(normalizer.reward_factor()),
                    **learner.columns_at_evaluation(epoch),
                }

        if self._evaluation is None or place < schedule.cycles_per_epoch - 1:
            return Iteration(self.steps_per_iteration, None, episodes)
        latest = sampler.columns() | learner.columns_at_epoch_end()
        row = {"TotalEnvSteps": sampler.env_steps} | self._evaluation | latest
        return Iteration(self.steps_per_iteration, row, episodes)
