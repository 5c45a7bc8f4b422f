"""The on-policy loop: collect a rollout, learn from it, and throw it away."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from tf_curiosity.envs.carried_state import with_carried_state
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.process.ranks import ranks
from tf_curiosity.runs.tables import Row
from tf_curiosity.state import Checkpointed, State, Stateful
from tf_curiosity.training.collector import Collected, Collector
from tf_curiosity.training.loop import Iteration
from tf_curiosity.training.tally import of_all_ranks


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


class OnPolicyLoop(Checkpointed):
    checkpointed = "learner", "collector", "_columns", "_rng", "_steps_of_others"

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
        self.steps_per_iteration = ranks().count * collector.envs.num_envs * collector.nsteps
        self._steps_of_others = 0  # The collector counts only this rank's.
        self.rest_of_iteration = f"{learner.steps_per_update} optimiser steps"
        self.warm_up_steps = warm_up.total_steps if warm_up else 0

    def warm_up(self) -> Iterator[int]:
        if self._warm_up:
            yield from self._warm_up.run(self._rng)
        self.collector.start_episodes()

    def iterate(self) -> Iteration:
        started, before = time.perf_counter(), self.collector.env_steps
        collected = self.collector.collect(self._rng)
        update_started = time.perf_counter()
        with np.errstate(all="ignore"):  # The learner reports a loss that is not finite.
            scalars = self.learner.update(collected.rollout, self._rng)
        ended = time.perf_counter()
        seconds = Seconds(ended - started, collected.policy_seconds, update=ended - update_started)
        row = self._columns.row(pooled_terms(scalars), collected, seconds)

        def total(step: int) -> int:
            return step + self._steps_of_others + (ranks().count - 1) * (step - before)

        episodes = [(total(step), episode) for step, episode in of_all_ranks(collected.episodes)]
        self._steps_of_others = total(self.collector.env_steps) - self.collector.env_steps
        return Iteration(self.steps_per_iteration, row, episodes)

    def take_over(self, state: State) -> None:
        """From the chief of another number of ranks, but for the episodes and the draws."""
        self.collector.start_episodes()
        self.set_state(_keeping_local(self.get_state(), state))
        self.collector.start_episodes()


def pooled_terms(scalars: Row) -> Row:
    """The terms of the loss become those of all ranks. As in RND, the rest stay the chief's."""
    if ranks().count == 1:
        return scalars
    terms = {k: value for k, value in scalars.items() if k.startswith(("opt_", "loss/"))}
    everyone = ranks().gather(terms)
    pools = {name: np.max if name == "opt_maxkl" else np.mean for name in terms}
    return {**scalars, **{k: pool([each[k] for each in everyone]) for k, pool in pools.items()}}


def _keeping_local(local: State, other: State) -> State:
    def choose(key: str, value: Any) -> Any:
        if key == "environments":
            return list(map(with_carried_state, local[key], value))
        if key == "rng":
            return local[key]
        return (
            _keeping_local(local[key], value) if isinstance(value, dict) and key in local else value
        )

    return {key: choose(key, value) for key, value in other.items()}
