"""Random play that fixes the observation statistics for good."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tf_curiosity.envs.environment import Environment
from tf_curiosity.envs.faults import environment_faults
from tf_curiosity.envs.spaces import random_actions

_BATCH = 128


class LoneWarmUp:
    """One environment of its own plays; `observers` get the first observation and each later."""

    def __init__(
        self,
        make_env: Callable[[], Environment],
        observers: Sequence[Callable[[np.ndarray], None]],
        total_steps: int,
        finish: Callable[[], None],
    ) -> None:
        self._make_env, self._observers, self.total_steps = make_env, observers, total_steps
        self._finish = finish

    def run(self, rng: np.random.Generator) -> Iterator[int]:
        observations, steps = self._play(rng), -1
        while batch := list(itertools.islice(observations, _BATCH)):
            for observe in self._observers:
                observe(np.stack(batch))
            steps += len(batch)
            yield steps
        self._finish()

    def _play(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        with contextlib.closing(self._make_env()) as env:
            with environment_faults():
                observation = env.reset()
            yield observation
            for _ in range(self.total_steps):
                (action,) = random_actions(env.action_space, rng, 1).tolist()
                with environment_faults():
                    step = env.step(action)
                    observation = env.reset() if step.episode else step.observation
                yield observation
