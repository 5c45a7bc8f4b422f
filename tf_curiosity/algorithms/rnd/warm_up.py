"""Random play that gives the bonus its first observation statistics."""

from collections.abc import Iterator, Sequence

import numpy as np

from tf_curiosity.algorithms.rnd.settings import WARM_UP_BATCH
from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.envs.spaces import random_actions
from tf_curiosity.envs.vector import VectorEnv
from tf_curiosity.networks.normaliser import FrameNormaliser, pooling


class RandomWarmUp:
    def __init__(
        self, envs: VectorEnv, bonus: Bonus, steps_per_env: int, pooled: Sequence[FrameNormaliser]
    ) -> None:
        self._envs, self._bonus, self._steps_per_env = envs, bonus, steps_per_env
        self._pooled = pooled
        self.total_steps = steps_per_env * envs.num_envs

    def run(self, rng: np.random.Generator) -> Iterator[int]:
        if not self._steps_per_env:
            return
        observations = self._envs.reset()
        batch = np.empty((WARM_UP_BATCH, *observations.shape), observations.dtype)
        batch[0] = observations
        for step in range(1, self._steps_per_env + 1):
            actions = random_actions(self._envs.action_space, rng, self._envs.num_envs)
            batch[step % WARM_UP_BATCH] = self._envs.step(actions).observations
            # As in the original, an unfinished batch is dropped.
            if (step + 1) % WARM_UP_BATCH == 0:
                with pooling(self._pooled):
                    self._bonus.observe(batch.reshape(-1, *batch.shape[2:]))
            yield step * self._envs.num_envs
