"""Rings of transitions that NumPy writes and a compiled loop reads, with no copy between."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.envs.spaces import Spaces, observation_dtype
from tf_curiosity.execution.buffers import on_the_host, share, shareable_empty
from tf_curiosity.execution.frames import overlapping_stacks
from tf_curiosity.experience.transitions import Transitions
from tf_curiosity.networks.inputs import action_dtype
from tf_curiosity.state import Checkpointed, State, restore, state_of

_BLOCK_BYTES = 2**25 + 2**20  # Over 32 MiB, glibc returns a freed block to the system at once.
_SHORTEST_MEAN_EPISODE = 8


class Ring:
    """Keeps the newest of all rows written. Places that are not used yet take no memory."""

    def __init__(self, capacity: int, shape: Sequence[int], dtype: Any) -> None:
        self.array = shareable_empty((capacity, *shape), dtype)
        self.written = 0

    def extend(self, rows: Any) -> None:
        start, room = self.written % len(self.array), len(self.array)
        if start + len(rows) <= room:
            self.array[start : start + len(rows)] = rows
        else:
            self.array[(start + np.arange(len(rows))) % room] = rows
        self.written += len(rows)

    def get_state(self) -> State:
        """Views, in blocks: saving copies nothing, and restoring can free each block in turn."""
        used, size = self.array[: self.written], max(_BLOCK_BYTES // self.array[0].nbytes, 1)
        blocks = [used[start : start + size] for start in range(0, len(used), size)]
        return {"written": self.written, "blocks": blocks}

    def set_state(self, state: State) -> None:
        self.written = 0
        while state["blocks"]:
            self.extend(state["blocks"].pop(0))
        self.written = state["written"]


class Replay(Checkpointed):
    """Batches are uniform, with replacement."""

    def __init__(self, spaces: Spaces, capacity: int) -> None:
        self._capacity = capacity
        self._rings = self._observation_rings(spaces.observation_space) | {
            "actions": Ring(capacity, spaces.action_space.shape, action_dtype(spaces.action_space)),
            "rewards": Ring(capacity, (), np.float32),
            "terminals": Ring(capacity, (), np.float32),
        }
        self.tables = {name: share(ring.array) for name, ring in self._rings.items()}

    def __len__(self) -> int:
        return min(self._rings["rewards"].written, self._capacity)

    def start_episodes(self, envs: Sequence[int], observations: np.ndarray) -> None:
        """Hear of the first observations of some environments, before their transitions."""

    def add(self, transitions: Transitions) -> None:
        """One transition of each environment, always in the same order."""
        for name, rows in zip(Transitions._fields, transitions, strict=True):
            self._rings[name].extend(rows)

    def add_to_latest_rewards(self, amounts: np.ndarray) -> None:
        """One for each of the transitions that came last, in their order."""
        ring, amounts = self._rings["rewards"], amounts[-self._capacity :]
        ring.array[np.arange(ring.written - len(amounts), ring.written) % self._capacity] += amounts

    def draw_rows(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        oldest = self._rings["rewards"].written - len(self)
        return ((oldest + rng.integers(len(self), size=shape)) % self._capacity).astype(np.int32)

    def gather(self, tables: dict[str, tf.Tensor], rows: tf.Tensor) -> Transitions:
        with on_the_host():
            return Transitions(*(tf.gather(tables[name], rows) for name in Transitions._fields))

    def _observation_rings(self, space: Any) -> dict[str, Ring]:
        names = "observations", "next_observations"
        return {name: Ring(self._capacity, space.shape, observation_dtype(space)) for name in names}

    def get_state(self) -> State:
        return state_of(self._rings) | super().get_state()

    def set_state(self, state: State) -> None:
        restore(self._rings, state)
        super().set_state(state)


class FrameReplay(Replay):
    """For stacks of frames that move on by one at each step. It keeps each frame once.

    An episode's first frame takes a place too. Should episodes be shorter on average than there
    is room for, the oldest transitions leave early.
    """

    checkpointed = "_latest", "_oldest"

    def __init__(self, spaces: Spaces, capacity: int, n_envs: int) -> None:
        self._depth = spaces.observation_space.shape[-1]
        self._reach = 2 * n_envs * (self._depth + 1)  # more than a stack spans, by one step
        super().__init__(spaces, capacity)
        self._latest = np.zeros((n_envs, self._depth), np.int64)  # the frames last seen, by number
        self._oldest = 0

    def __len__(self) -> int:
        return self._rings["rewards"].written - self._oldest

    def start_episodes(self, envs: Sequence[int], observations: np.ndarray) -> None:
        frames = self._rings["frames"]
        self._latest[envs] = frames.written + np.arange(len(envs))[:, None]
        frames.extend(observations[..., -1])  # A first observation repeats one frame.

    def add(self, transitions: Transitions) -> None:
        frames, stacks = self._rings["frames"], self._rings["stacks"]
        newest = frames.written + np.arange(len(self._latest))
        frames.extend(transitions.next_observations[..., -1])
        both = np.column_stack([self._latest, newest])
        stacks.extend(both)
        self._latest = both[:, 1:].copy()
        for name in "actions", "rewards", "terminals":
            self._rings[name].extend(getattr(transitions, name))

        self._oldest = max(self._oldest, stacks.written - self._capacity)
        overwritten = frames.written - len(frames.array)
        while stacks.array[self._oldest % self._capacity, -1] - self._reach < overwritten:
            self._oldest += 1

    def gather(self, tables: dict[str, tf.Tensor], rows: tf.Tensor) -> Transitions:
        with on_the_host():
            places = tf.gather(tables["stacks"], rows) % tables["frames"].shape[0]
            frames = tf.gather(tables["frames"], places)
            others = {k: tf.gather(tables[k], rows) for k in ("actions", "rewards", "terminals")}
        before, after = overlapping_stacks(frames)
        return Transitions(observations=before, next_observations=after, **others)

    def _observation_rings(self, space: Any) -> dict[str, Ring]:
        room = self._capacity + self._capacity // _SHORTEST_MEAN_EPISODE + 2 * self._reach
        return {
            "frames": Ring(room, space.shape[:-1], space.dtype),
            "stacks": Ring(self._capacity, (self._depth + 1,), np.int64),
        }
