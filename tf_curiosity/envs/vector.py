"""Many environments that step together, in worker processes."""

import contextlib
import ctypes
import math
import multiprocessing
import pickle
import signal
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple, Protocol, Self, cast

import numpy as np

from tf_curiosity.envs import worker
from tf_curiosity.envs.carried_state import lost_attributes
from tf_curiosity.envs.environment import Episode, NotRestoredError
from tf_curiosity.envs.faults import environment_faults
from tf_curiosity.envs.processes import kill_group, pickled_registry, spawning
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.errors import RunError
from tf_curiosity.process import objects
from tf_curiosity.process.machine import usable_cores
from tf_curiosity.state import State, Stateful

_SECONDS_TO_CLOSE = 3


class VectorStep(NamedTuple):
    observations: np.ndarray  # where an episode ended, the first of the next one
    rewards: np.ndarray
    dones: np.ndarray
    episodes: list[Episode]  # those that ended, in the order of the environments
    positions: np.ndarray  # [N, 0] where the pipeline reads none
    final_observations: Sequence[np.ndarray] = ()  # one for each of `dones`
    state_keys: Sequence[tuple[int, ...]] = ((),)  # each one's `Step.state_keys`

    @classmethod
    def of(cls, shared: np.ndarray, outcomes: Sequence[worker.Outcome]) -> Self:
        rewards, dones, episodes, positions, keys, finals = zip(*outcomes, strict=True)
        return cls(
            observations=shared.copy(),
            rewards=np.array(rewards, np.float32),
            dones=np.array(dones),
            episodes=[episode for episode in episodes if episode is not None],
            positions=np.array(positions, np.int32),
            final_observations=[each for each in finals if each is not None],
            state_keys=keys,
        )


class SteppedEnvs(Spaces, Stateful, Protocol):
    """What a collector needs of a `VectorEnv`, and so what a wrapper of one must have."""

    num_envs: int

    def reset(self) -> np.ndarray: ...

    def begin_step(self, rows: slice, actions: np.ndarray) -> None: ...

    def finish_step(self, rows: slice) -> VectorStep: ...


class _Worker(NamedTuple):
    process: BaseProcess
    pipe: Connection


class VectorEnv:
    """One environment for each seed, dealt out in turn to one process for each core."""

    def __init__(
        self, spec: EnvironmentSpec, seeds: Sequence[int], num_workers: int | None = None
    ) -> None:
        example = spec.spaces()
        self.observation_space, self.action_space = example.observation_space, example.action_space
        self.num_envs = len(seeds)

        context = multiprocessing.get_context("spawn")
        shape, dtype = (self.num_envs, *self.observation_space.shape), self.observation_space.dtype
        # A RawArray has no name in the file system, so even SIGKILL leaves nothing behind.
        memory = context.RawArray(ctypes.c_uint8, math.prod(shape) * np.dtype(dtype).itemsize)
        self._observations = np.frombuffer(memoryview(memory), dtype).reshape(shape)

        registration = pickled_registry(spec.env_id) if spec.is_gymnasium else pickle.dumps({})
        lent = objects.pickled(spec.named_code)

        num_workers = min(num_workers or usable_cores(), self.num_envs)
        self._workers: list[_Worker] = []
        with spawning():
            for first in range(num_workers):
                its_seeds = {row: seeds[row] for row in range(first, self.num_envs, num_workers)}
                ours, theirs = context.Pipe()
                arguments = (theirs, spec, registration, lent, its_seeds, memory)
                process = context.Process(target=worker.serve, args=arguments, daemon=True)
                process.start()
                theirs.close()
                self._workers.append(_Worker(process, ours))

    def reset(self) -> np.ndarray:
        self._call("reset", [()] * self.num_envs)
        return self._observations.copy()

    def step(self, actions: np.ndarray) -> VectorStep:
        self.begin_step(slice(None), actions)
        return self.finish_step(slice(None))

    def begin_step(self, rows: slice, actions: np.ndarray) -> None:
        """Let some environments step in the background. Finish steps in the order begun."""
        self._send("step", rows, [(action,) for action in actions.tolist()])

    def finish_step(self, rows: slice) -> VectorStep:
        return VectorStep.of(self._observations[rows], self._receive())

    def get_state(self) -> State:
        return {"environments": self._call("get_state", [()] * self.num_envs)}

    def set_state(self, state: State) -> None:
        self._send("restore", slice(None), [(each,) for each in state["environments"]])
        restored, lost = zip(*self._receive(timed=False), strict=True)  # Replays may be long.
        lost_attributes.update(*lost)
        if not all(restored):
            raise NotRestoredError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for _, pipe in self._workers:
            pipe.close()
        for process, _ in self._workers:
            wait([process.sentinel], _SECONDS_TO_CLOSE)  # Until it is joined, its id is its own.
            kill_group(cast(int, process.pid))
            process.kill()
            process.join()

    def _call(self, method: str, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        self._send(method, slice(None), arguments)
        return self._receive()

    def _send(self, method: str, rows: slice, arguments: Sequence[tuple[Any, ...]]) -> None:
        """Start a method of `worker.Slot` for each of `rows`, with its own arguments."""
        calls: list[dict[int, tuple[Any, ...]]] = [{} for _ in self._workers]
        for row, its_arguments in zip(range(self.num_envs)[rows], arguments, strict=True):
            calls[row % len(calls)][row] = its_arguments
        for (process, pipe), its_calls in zip(self._workers, calls, strict=True):
            with _talking_to(process):
                pipe.send((method, its_calls))

    def _receive(self, timed: bool = True) -> list[Any]:
        """The results of the oldest call that is under way, in the order of its rows."""
        results: dict[int, Any] = {}
        for process, pipe in self._workers:
            with _talking_to(process, timed):
                reply = pipe.recv()
            if isinstance(reply, Exception):
                raise reply
            results |= reply
        return [results[row] for row in sorted(results)]


@contextlib.contextmanager
def _talking_to(process: BaseProcess, timed: bool = True) -> Iterator[None]:
    with environment_faults(timed):
        try:
            yield
        except (EOFError, OSError):
            process.join(_SECONDS_TO_CLOSE)
            code = process.exitcode or 0
            how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            raise RunError(f"an environment's worker process died ({how})") from None
