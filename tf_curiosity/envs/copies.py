"""Copies of a task that step together in this process.

The off-policy algorithms spend their time on gradient steps, and a small task steps in less time
than a message to a worker takes.
"""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tf_curiosity.envs.environment import Environment, Step
from tf_curiosity.envs.faults import environment_faults
from tf_curiosity.envs.normalize import Normalization, Normalizer
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.experience.transitions import Transitions
from tf_curiosity.state import Checkpointed


class Outcome(NamedTuple):
    transitions: Transitions  # one for each copy, normalised
    ended: list[int]  # the copies that were reset after it
    steps: list[Step]  # as the task gave them


def open_copies(
    spec: EnvironmentSpec, seeds: Sequence[int], stack: contextlib.ExitStack
) -> list[Environment]:
    return [stack.enter_context(contextlib.closing(spec.make(seed))) for seed in seeds]


class Copies(Checkpointed):
    checkpointed = "normalizer", "observations", "_environments"

    def __init__(self, envs: Sequence[Environment], normalization: Normalization) -> None:
        self._environments = envs
        self.normalizer = Normalizer(normalization, len(envs), envs[0])
        self.observations = np.empty(0)  # those to act on next

    def __len__(self) -> int:
        return len(self._environments)

    def reset(self) -> None:
        self.observations = self._start_episodes(list(range(len(self))))

    def step(self, actions: np.ndarray) -> Outcome:
        """A copy whose episode ends starts the next one at once."""
        executed = self.normalizer.actions(actions).tolist()
        with environment_faults():
            steps = [self._environments[row].step(action) for row, action in enumerate(executed)]
        raw, rewards, _, terminals, *_ = zip(*steps, strict=True)
        following = self.normalizer.observations(np.array(raw))
        paid = self.normalizer.rewards(np.array(rewards))
        transitions = Transitions(self.observations, actions, paid, following, terminals)

        self.observations = following
        if ended := [row for row, step in enumerate(steps) if step.done]:
            self.observations = following.copy()
            self.observations[ended] = self._start_episodes(ended)
        return Outcome(transitions, ended, steps)

    def _start_episodes(self, rows: list[int]) -> np.ndarray:
        with environment_faults():
            raw = np.array([self._environments[row].reset() for row in rows])
        return self.normalizer.observations(raw, rows)
