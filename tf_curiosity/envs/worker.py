"""What runs inside a worker process of a vector environment."""

import contextlib
import ctypes
import multiprocessing
import os
import threading
from multiprocessing.connection import Connection

import cv2
import numpy as np

from tf_curiosity.envs.environment import Environment, Episode
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.errors import RunError
from tf_curiosity.state import State


class Slot:
    """One environment, and its row of the shared observations."""

    def __init__(self, env: Environment, observation: np.ndarray) -> None:
        self._env = env
        self._observation = observation

    def reset(self) -> None:
        self._observation[...] = self._env.reset()

    def step(self, action: int) -> tuple[float, Episode | None]:
        observation, reward, episode = self._env.step(action)
        self._observation[...] = observation if episode is None else self._env.reset()
        return reward, episode

    def get_state(self) -> State:
        return self._env.get_state()

    def set_state(self, state: State) -> None:
        self._env.set_state(state)


def serve(
    pipe: Connection,
    spec: EnvironmentSpec,
    seeds: dict[int, int],
    memory: ctypes.Array[ctypes.c_uint8],
) -> None:
    """Answer the parent's calls for as long as it lives. `seeds` are by row."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    cv2.setNumThreads(0)  # There is a worker on every core already.
    slots = {}
    for row, seed in seeds.items():
        env = spec.make(seed)
        space = env.observation_space
        observations = np.frombuffer(memoryview(memory), space.dtype).reshape(-1, *space.shape)
        slots[row] = Slot(env, observations[row])

    with contextlib.suppress(EOFError, OSError):
        while True:
            method, calls = pipe.recv()
            try:
                reply: object = {row: getattr(slots[row], method)(*calls[row]) for row in calls}
            except Exception as error:
                reply = RunError(f"the environment's {method} raised {error!r}")
            pipe.send(reply)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
