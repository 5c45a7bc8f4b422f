"""What runs inside a worker process of a vector environment."""

import contextlib
import ctypes
import functools
import os
import pickle
import sys
from multiprocessing.connection import Connection
from typing import Any

import cv2
import gymnasium
import numpy as np

from tf_curiosity.envs.carried_state import lost_attributes
from tf_curiosity.envs.environment import Environment, Episode, NotRestoredError
from tf_curiosity.envs.faults import environment_faults
from tf_curiosity.envs.processes import exit_with_parent, leave_stops_to_parent
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.errors import RunError, UserError
from tf_curiosity.process import objects
from tf_curiosity.state import State

# A `Step`'s reward, `done`, episode, position and keys, and its observation if a reset replaced it.
Outcome = tuple[float, bool, Episode | None, tuple[int, ...], tuple[int, ...], np.ndarray | None]


class Slot:
    """One environment, and its row of the shared observations."""

    def __init__(self, env: Environment, observation: np.ndarray) -> None:
        self._env = env
        self._observation = observation

    def reset(self) -> None:
        self._observation[...] = self._env.reset()

    def step(self, action: Any) -> Outcome:
        """Resets within the step that ends an episode, so that every transition is a real one."""
        step = self._env.step(action)
        done = step.done
        self._observation[...] = self._env.reset() if done else step.observation
        final = step.observation if done else None
        return step.reward, done, step.episode, step.position, step.state_keys, final

    def get_state(self) -> State:
        return self._env.get_state()

    def restore(self, state: State) -> tuple[bool, set[str]]:
        """Whether its episode goes on, and the attributes that are known to be lost."""
        try:
            self._env.set_state(state)
        except NotRestoredError:
            return False, lost_attributes
        return True, lost_attributes


def serve(
    pipe: Connection,
    spec: EnvironmentSpec,
    registration: bytes,
    lent: bytes,
    seeds: dict[int, int],
    memory: ctypes.Array[ctypes.c_uint8],
) -> None:
    """Answer the parent's calls until it closes the pipe or dies. `seeds` are by row."""
    exit_with_parent()
    os.setpgrp()  # Ctrl-C then spares its environments' own processes, and its end does not.
    leave_stops_to_parent()
    os.register_at_fork(after_in_child=pipe.close)  # Else this process could die unnoticed.
    cv2.setNumThreads(0)  # There is a worker on every core already.
    if sys.platform == "linux":  # A worker that wakes then leaves the policy on its core.
        with contextlib.suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    gymnasium.registry.update(pickle.loads(registration))  # made by the parent, just now
    objects.adopt(lent)

    with contextlib.ExitStack() as open_envs, contextlib.suppress(EOFError, OSError):

        @functools.cache
        def slot(row: int) -> Slot:
            env = open_envs.enter_context(contextlib.closing(spec.make(seeds[row])))
            space = env.observation_space
            observations = np.frombuffer(memoryview(memory), space.dtype).reshape(-1, *space.shape)
            return Slot(env, observations[row, ...])

        while True:
            method, calls = pipe.recv()
            try:
                with environment_faults():
                    reply: object = {row: getattr(slot(row), method)(*calls[row]) for row in calls}
            except (RunError, UserError) as error:
                reply = error
            pipe.send(reply)
