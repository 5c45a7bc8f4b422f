"""A vector environment in this process, for tasks that step faster than a message travels."""

from collections.abc import Sequence

import numpy as np

from tf_curiosity.envs.environment import Environment
from tf_curiosity.envs.faults import environment_faults
from tf_curiosity.envs.vector import VectorStep
from tf_curiosity.envs.worker import Slot
from tf_curiosity.state import Checkpointed


class LocalEnvs(Checkpointed):
    checkpointed = ("_environments",)

    def __init__(self, envs: Sequence[Environment]) -> None:
        self.observation_space, self.action_space = envs[0].observation_space, envs[0].action_space
        self._environments, self.num_envs, space = envs, len(envs), self.observation_space
        self._observations = np.zeros((len(envs), *space.shape), space.dtype)
        self._slots = [Slot(env, self._observations[row, ...]) for row, env in enumerate(envs)]
        self._actions: list[object] = [None] * len(envs)

    def reset(self) -> np.ndarray:
        with environment_faults():
            for slot in self._slots:
                slot.reset()
        return self._observations.copy()

    def begin_step(self, rows: slice, actions: np.ndarray) -> None:
        self._actions[rows] = actions.tolist()

    def finish_step(self, rows: slice) -> VectorStep:
        with environment_faults():
            outcomes = list(map(Slot.step, self._slots[rows], self._actions[rows]))
        return VectorStep.of(self._observations[rows], outcomes)
