"""The on-policy loop: collect a rollout, learn from it, and throw it away."""

import time
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from tf_curiosity.rollout import Rollout
from tf_curiosity.runs.tables import Row
from tf_curiosity.state import State, Stateful
from tf_curiosity.training.collector import Collected, Collector
from tf_curiosity.training.loop import Iteration


class Learner(Stateful, Protocol):
    steps_per_update: int

    def update(self, rollout: Rollout, rng: np.random.Generator) -> Row: ...


class WarmUp(Protocol):
    total_steps: int

    def run(self, rng: np.random.Generator) -> Iterator[int]: ...


class Seconds(NamedTuple):
    total: float
    policy: float
    update: float


class Columns(Stateful, Protocol):
    """Adds episodes and time to a learner's scalars, the way that one original's log does."""

    def row(self, scalars: Row, collected: Collected, seconds: Seconds) -> Row | None: ...


class OnPolicyLoop:
    def __init__(
        self,
        collector: Collector,
        learner: Learner,
        warm_up: WarmUp | None,
        columns: Columns,
        rng: np.random.Generator,
    ) -> None:
        self.collector, self.learner = collector, learner
        self._warm_up, self._columns = warm_up, columns
        self._rng = rng  # the source of every random draw outside the environments
        self.steps_per_iteration = collector.envs.num_envs * collector.nsteps
        self.rest_of_iteration = f"{learner.steps_per_update} optimiser steps"
        self.warm_up_steps = warm_up.total_steps if warm_up else 0

    def warm_up(self) -> Iterator[int]:
        if self._warm_up:
            yield from self._warm_up.run(self._rng)
        self.collector.start_episodes()

    def iterate(self) -> Iteration:
        started = time.perf_counter()
        collected = self.collector.collect(self._rng)
        update_started = time.perf_counter()
        with np.errstate(all="ignore"):  # The learner reports a loss that is not finite.
            scalars = self.learner.update(collected.rollout, self._rng)
        ended = time.perf_counter()
        seconds = Seconds(ended - started, collected.policy_seconds, update=ended - update_started)
        row = self._columns.row(scalars, collected, seconds)
        return Iteration(self.steps_per_iteration, row, collected.episodes)

    def get_state(self) -> State:
        return {
            "collector": self.collector.get_state(),
            "learner": self.learner.get_state(),
            "columns": self._columns.get_state(),
            "rng": self._rng.bit_generator.state,
        }

    def set_state(self, state: State) -> None:
        self.collector.set_state(state["collector"])
        self.learner.set_state(state["learner"])
        self._columns.set_state(state["columns"])
        self._rng.bit_generator.state = state["rng"]
