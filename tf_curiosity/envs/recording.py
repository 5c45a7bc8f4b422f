"""Keeping what a bonus needs: each raw transition, with an episode's true final observation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tf_curiosity.envs.environment import Environment, Step
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.envs.vector import SteppedEnvs, VectorStep
from tf_curiosity.experience.rollout import Steps
from tf_curiosity.state import State


class Recording:
    """Holds `length` steps of each environment, which the next as many overwrite.

    Whoever reads them keeps its state, and restores that before the environments'.
    """

    def __init__(self, spaces: Spaces, num_envs: int, length: int) -> None:
        seen, taken, shape = spaces.observation_space, spaces.action_space, (num_envs, length)
        self.steps = Steps(
            observations=np.zeros((*shape, *seen.shape), seen.dtype),
            actions=np.zeros((*shape, *taken.shape), taken.dtype),
            next_observations=np.zeros((*shape, *seen.shape), seen.dtype),
            starts=np.zeros(shape, bool),
        )
        self._latest, self._starts = self.steps.observations[:, 0].copy(), np.ones(num_envs, bool)
        self._times = np.zeros(num_envs, int)

    def start(self, env: Any, observation: np.ndarray) -> None:
        """`env` is a row, or a slice of them."""
        self._latest[env], self._starts[env] = observation, True

    def add(self, env: int, action: Any, following: np.ndarray) -> None:
        at = env, self._times[env]
        for array, value in zip(
            self.steps, (self._latest[env], action, following, self._starts[env]), strict=True
        ):
            array[at] = value
        self._latest[env], self._starts[env] = following, False
        self._times[env] = (at[1] + 1) % self.steps.starts.shape[1]

    def get_state(self) -> State:
        return {"latest": self._latest, "starts": self._starts}

    def set_state(self, state: State) -> None:
        self._latest, self._starts = state["latest"], state["starts"]


class RecordedEnvs:
    """A vector environment that writes to a recording."""

    def __init__(self, envs: SteppedEnvs, length: int) -> None:
        self._envs, self.num_envs = envs, envs.num_envs
        self.observation_space, self.action_space = envs.observation_space, envs.action_space
        self.recording = Recording(envs, envs.num_envs, length)
        self._actions = self.recording.steps.actions[:, 0].copy()

    def reset(self) -> np.ndarray:
        self.recording.start(slice(None), observations := self._envs.reset())
        return observations

    def begin_step(self, rows: slice, actions: np.ndarray) -> None:
        self._actions[rows] = actions
        self._envs.begin_step(rows, actions)

    def finish_step(self, rows: slice) -> VectorStep:
        step = self._envs.finish_step(rows)
        finals = iter(step.final_observations)
        for env, seen, done in zip(
            range(self.num_envs)[rows], step.observations, step.dones, strict=True
        ):
            self.recording.add(env, self._actions[env], next(finals) if done else seen)
            if done:
                self.recording.start(env, seen)
        return step

    def get_state(self) -> State:
        return self._envs.get_state()

    def set_state(self, state: State) -> None:
        self._envs.set_state(state)


class _RecordedEnv:
    def __init__(self, env: Environment, recording: Recording, row: int) -> None:
        self._env, self._recording, self._row = env, recording, row

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)

    def reset(self) -> np.ndarray:
        self._recording.start(self._row, observation := self._env.reset())
        return observation

    def step(self, action: Any) -> Step:
        step = self._env.step(action)
        self._recording.add(self._row, action, step.observation)
        return step


def recorded(envs: Sequence[Environment], recording: Recording) -> list[Any]:
    """Single environments that each write to their row."""
    return [_RecordedEnv(env, recording, row) for row, env in enumerate(envs)]
