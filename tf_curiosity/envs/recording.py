"""Keeping what a bonus needs: each raw transition, with an episode's true final observation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tf_curiosity.envs.environment import Environment, Step
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.envs.vector import SteppedEnvs, VectorStep
from tf_curiosity.experience.rollout import Steps
from tf_curiosity.state import Checkpointed, State

Rows = int | np.ndarray  # the index of one environment, or those of several


class Recording(Checkpointed):
    """Holds `length` steps of each environment, which the next as many overwrite.

    Whoever reads them keeps its state, and restores that before the environments'.
    """

    checkpointed = "_latest", "_starts"

    def __init__(self, spaces: Spaces, num_envs: int, length: int) -> None:
        def zeros(space: Any) -> np.ndarray:
            return np.zeros((num_envs, length, *space.shape), space.dtype)

        self.steps = Steps(
            observations=zeros(spaces.observation_space),
            actions=zeros(spaces.action_space),
            next_observations=zeros(spaces.observation_space),
            starts=np.zeros((num_envs, length), bool),
        )
        self._latest, self._starts = self.steps.observations[:, 0].copy(), np.ones(num_envs, bool)
        self._times, self._length = np.zeros(num_envs, int), length

    def start(self, rows: Rows, observations: np.ndarray) -> None:
        """Those environments begin an episode."""
        self._latest[rows], self._starts[rows] = observations, True

    def add(self, rows: Rows, actions: Any, next_observations: np.ndarray, keys: Any = ()) -> None:
        """Those environments have taken a step, between any states that the `keys` name."""
        if len(keys):
            if isinstance(self.steps.state_keys, tuple):
                room = np.zeros((*self.steps.starts.shape, 2), np.int64)
                self.steps = self.steps._replace(state_keys=room)
            self.steps.state_keys[rows, self._times[rows]] = keys
        times, steps = self._times[rows], self.steps
        steps.observations[rows, times] = self._latest[rows]
        steps.actions[rows, times] = actions
        steps.next_observations[rows, times] = self._latest[rows] = next_observations
        steps.starts[rows, times] = self._starts[rows]
        self._starts[rows], self._times[rows] = False, (times + 1) % self._length


class RecordedEnvs:
    """A vector environment that writes to a recording."""

    def __init__(self, envs: SteppedEnvs, length: int) -> None:
        self._envs, self.num_envs = envs, envs.num_envs
        self.observation_space, self.action_space = envs.observation_space, envs.action_space
        self.recording = Recording(envs, envs.num_envs, length)
        self._rows = np.arange(envs.num_envs)
        self._actions = self.recording.steps.actions[:, 0].copy()

    def reset(self) -> np.ndarray:
        self.recording.start(self._rows, observations := self._envs.reset())
        return observations

    def begin_step(self, rows: slice, actions: np.ndarray) -> None:
        self._actions[rows] = actions
        self._envs.begin_step(rows, actions)

    def finish_step(self, rows: slice) -> VectorStep:
        step, indices = self._envs.finish_step(rows), self._rows[rows]
        next_observations = step.observations.copy()
        if step.final_observations:
            next_observations[step.dones] = step.final_observations
        keys = step.state_keys if step.state_keys[0] else ()
        self.recording.add(indices, self._actions[rows], next_observations, keys)
        self.recording.start(indices[step.dones], step.observations[step.dones])
        return step

    def get_state(self) -> State:
        return self._envs.get_state()

    def set_state(self, state: State) -> None:
        self._envs.set_state(state)


class _RecordedEnv:
    """One environment that writes to its row of a recording."""

    def __init__(self, env: Environment, recording: Recording, row: int) -> None:
        self._env, self._recording, self._row = env, recording, row

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)

    def reset(self) -> np.ndarray:
        self._recording.start(self._row, observation := self._env.reset())
        return observation

    def step(self, action: Any) -> Step:
        step = self._env.step(action)
        self._recording.add(self._row, action, step.observation, step.state_keys)
        return step


def recorded(envs: Sequence[Environment], recording: Recording) -> list[Any]:
    return [_RecordedEnv(env, recording, row) for row, env in enumerate(envs)]
