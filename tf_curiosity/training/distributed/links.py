"""The pipes and shared memory through which the ranks of one machine meet.

Neither has a name, so nobody else can reach them, and even SIGKILL leaves nothing behind.
"""

import ctypes
import multiprocessing
from multiprocessing.connection import Connection
from typing import Any, Self

import numpy as np

_ROW_BYTES = 2**21  # A longer vector goes through in parts, each of which stays in the cache.


class Link:
    """One rank's ends. The chief has a pipe to each other rank, and passes their messages on."""

    def __init__(self, index: int, count: int, pipes: list[Connection], memory: Any) -> None:
        self.index, self.count, self._pipes, self._memory = index, count, pipes, memory
        self.is_broken = False

    @classmethod
    def between(cls, count: int) -> list[Self]:
        """One for each rank, to be handed to a process as it starts."""
        memory = multiprocessing.RawArray(ctypes.c_uint8, (count + 1) * _ROW_BYTES)
        pairs = [multiprocessing.Pipe() for _ in range(count - 1)]
        ends = [[chiefs for chiefs, _ in pairs], *([other] for _, other in pairs)]
        return [cls(index, count, pipes, memory) for index, pipes in enumerate(ends)]

    def exchange(self, message: bytes) -> list[bytes]:
        """Each rank's message. None returns before all have called."""
        try:
            if self.index:
                self._pipes[0].send_bytes(message)
                return self._pipes[0].recv()
            messages = [message, *(pipe.recv_bytes() for pipe in self._pipes)]
            for pipe in self._pipes:
                pipe.send(messages)
            return messages
        except (EOFError, OSError):
            self.is_broken = True
            raise

    def mean(self, vector: np.ndarray) -> np.ndarray:
        """Each rank averages a share of the columns for all, so all get the same bits."""
        table = np.frombuffer(memoryview(self._memory), vector.dtype).reshape(self.count + 1, -1)
        result, width = np.empty_like(vector), table.shape[1]
        for start in range(0, len(vector), width):
            part = vector[start : start + width]
            rows = table[:, : len(part)]  # one for each rank, and the last for their mean
            rows[self.index] = part
            self.exchange(b"")
            share = np.array_split(rows, self.count, axis=1)[self.index]
            with np.errstate(all="ignore"):  # The learner names what is no longer finite.
                np.sum(share[:-1], axis=0, out=share[-1])
                share[-1] /= self.count
            self.exchange(b"")
            result[start : start + width] = rows[-1]
        return result

    def close(self) -> None:
        for pipe in self._pipes:
            pipe.close()
