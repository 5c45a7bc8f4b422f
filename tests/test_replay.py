import tracemalloc
import types

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from tf_curiosity.experience.transitions import Transitions
from tf_curiosity.runs.archives import read_state, write_state
from tf_curiosity.training.off_policy import replay
from tf_curiosity.training.off_policy.replay import FrameReplay, Replay

STACKS = types.SimpleNamespace(
    observation_space=Box(0, 255, (3, 2, 4), np.uint8), action_space=Discrete(5)
)


def play(buffer, n_envs, steps, end_rate, rng, after_step):
    """Feeds random stacked frames as the sampler does. A reward is its transition's number."""

    def first(count):
        return rng.integers(256, size=(count, 3, 2, 1), dtype=np.uint8).repeat(4, -1)

    history, seen = [], first(n_envs)
    buffer.start_episodes(list(range(n_envs)), seen)
    for _ in range(steps):
        following = np.concatenate([seen[..., 1:], first(n_envs)[..., :1]], -1)
        ends, numbers = rng.random(n_envs) < end_rate, len(history) + np.arange(n_envs)
        batch = Transitions(seen, rng.integers(5, size=n_envs), numbers, following, ends)
        buffer.add(batch)
        history += zip(*batch, strict=True)
        seen = following.copy()
        seen[ends] = first(ends.sum())
        buffer.start_episodes(np.flatnonzero(ends).tolist(), seen[ends])
        after_step(history)


@pytest.mark.parametrize("frames_once", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_a_replay_gives_back_the_newest_transitions(frames_once, seed):
    rng = np.random.default_rng(seed)
    n_envs, capacity, end_rate = rng.integers(1, 6), rng.integers(7, 150), [0, 0.05, 1][seed % 3]
    buffer = FrameReplay(STACKS, capacity, n_envs) if frames_once else Replay(STACKS, capacity)

    def check(history):
        if end_rate < 1 or not frames_once:
            assert len(buffer) == min(len(history), capacity)
        assert len(buffer) >= min(len(history), capacity // 2)
        rows = np.unique(buffer.draw_rows(rng, (4000,)))
        batch = [column.numpy() for column in buffer.gather(buffer.tables, rows)]
        found = sorted(zip(*batch, strict=True), key=lambda transition: transition[2])
        for ours, given in zip(
            zip(*found, strict=True), zip(*history[-len(buffer) :], strict=True), strict=True
        ):
            np.testing.assert_array_equal(ours, given)

    play(buffer, n_envs, 3 * capacity // n_envs, end_rate, rng, check)


def test_atari_keeps_each_frame_about_once():
    spaces = types.SimpleNamespace(
        observation_space=Box(0, 255, (84, 84, 4), np.uint8), action_space=Discrete(6)
    )
    tables = FrameReplay(spaces, 50_000, n_envs=8).tables.values()
    size = sum(table.shape.num_elements() * table.dtype.size for table in tables)
    assert size < 1.15 * 50_000 * 84 * 84


def test_a_million_transitions_are_saved_and_restored_without_a_second_copy(tmp_path, monkeypatch):
    spaces = types.SimpleNamespace(observation_space=Box(-1, 1, (40,)), action_space=Discrete(2))
    full, restored = Replay(spaces, 10**6), Replay(spaces, 10**6)
    seen = np.random.default_rng(0).random((1000, 40), np.float32)
    for number in range(1100):
        full.add(Transitions(seen + number, np.ones(1000), seen[:, 0], seen, np.zeros(1000)))
    size = sum(table.shape.num_elements() * table.dtype.size for table in full.tables.values())

    tracemalloc.start()
    write_state(tmp_path / "replay.npz", full.get_state())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 0.15 * size

    # A ring takes memory only as it is filled. Resident sizes would depend on earlier tests' heap.
    extend, filled, in_use = replay.Ring.extend, [], []

    def extend_and_measure(ring, rows):
        extend(ring, rows)
        filled.append(rows.nbytes)
        in_use.append(sum(filled) + tracemalloc.get_traced_memory()[0])

    monkeypatch.setattr(replay.Ring, "extend", extend_and_measure)
    tracemalloc.start()
    restored.set_state(read_state(tmp_path / "replay.npz"))
    tracemalloc.stop()
    assert size < max(in_use) < 1.3 * size
    np.testing.assert_equal(restored.get_state(), full.get_state())
