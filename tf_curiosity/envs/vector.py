"""Many environments that step together, in worker processes."""

import contextlib
import ctypes
import math
import multiprocessing
import multiprocessing.resource_tracker
import signal
import sys
import types
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple, Self

import numpy as np

from tf_curiosity.envs import worker
from tf_curiosity.envs.environment import Episode
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.errors import RunError
from tf_curiosity.machine import usable_cores
from tf_curiosity.state import State


class VectorStep(NamedTuple):
    observations: np.ndarray  # where an episode ended, the first of the next one
    rewards: np.ndarray
    dones: np.ndarray
    episodes: list[Episode]  # those that ended, in the order of the environments


class _Worker(NamedTuple):
    process: BaseProcess
    pipe: Connection
    share: slice


class VectorEnv:
    """One environment for each seed, shared out over one process for each core."""

    def __init__(
        self, spec: EnvironmentSpec, seeds: Sequence[int], num_workers: int | None = None
    ) -> None:
        example = spec.make(seeds[0])
        self.observation_space, self.action_space = example.observation_space, example.action_space
        self.num_envs = len(seeds)

        context = multiprocessing.get_context("spawn")
        shape, dtype = (self.num_envs, *self.observation_space.shape), self.observation_space.dtype
        # A RawArray has no name in the file system, so even SIGKILL leaves nothing behind.
        memory = context.RawArray(ctypes.c_uint8, math.prod(shape) * np.dtype(dtype).itemsize)
        self._observations = np.frombuffer(memoryview(memory), dtype).reshape(shape)

        num_workers = min(num_workers or usable_cores(), self.num_envs)
        self._workers: list[_Worker] = []
        with _signals_blocked(), _main_module_hidden():
            for indices in np.array_split(range(self.num_envs), num_workers):
                share = slice(indices[0], indices[-1] + 1)
                ours, theirs = context.Pipe()
                arguments = (theirs, spec, seeds[share], memory, share)
                process = context.Process(target=worker.serve, args=arguments, daemon=True)
                process.start()
                theirs.close()
                self._workers.append(_Worker(process, ours, share))

    def reset(self) -> np.ndarray:
        self._call("reset")
        return self._observations.copy()

    def step(self, actions: np.ndarray) -> VectorStep:
        rewards, episodes = zip(*self._call("step", actions.tolist()), strict=True)
        return VectorStep(
            observations=self._observations.copy(),
            rewards=np.array(rewards, np.float32),
            dones=np.array([episode is not None for episode in episodes]),
            episodes=[episode for episode in episodes if episode is not None],
        )

    def get_state(self) -> State:
        return {"environments": self._call("get_state")}

    def set_state(self, state: State) -> None:
        self._call("set_state", state["environments"])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for process, pipe, _ in self._workers:
            process.kill()
            process.join()
            pipe.close()

    def _call(self, method: str, *arguments: list[Any]) -> list[Any]:
        """Run a method of `worker.Slot` for every environment, each with its own arguments."""
        try:
            for _, pipe, share in self._workers:
                pipe.send((method, [argument[share] for argument in arguments]))
            replies = [pipe.recv() for _, pipe, _ in self._workers]
        except (EOFError, OSError):
            raise RunError("an environment's worker process died") from None
        for reply in replies:
            if isinstance(reply, RunError):
                raise reply
        return [result for reply in replies for result in reply]


@contextlib.contextmanager
def _signals_blocked() -> Iterator[None]:
    """Workers inherit the block: a signal to the whole group must leave them to be saved."""
    multiprocessing.resource_tracker.ensure_running()  # Starting it would lift the block.
    before = signal.pthread_sigmask(
        signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
    )
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextlib.contextmanager
def _main_module_hidden() -> Iterator[None]:
    """Else `spawn` runs the user's script again in every worker, TensorFlow and all."""
    main = sys.modules["__main__"]
    sys.modules["__main__"] = types.ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main
