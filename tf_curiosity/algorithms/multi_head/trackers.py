"""What the agents' rewards and losses need to know about their episodes."""

import collections
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tf_curiosity.execution.subsets import draw_mask
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.state import State
from tf_curiosity.training.tracker import Arrays, Tracker

_GREY = 128


class TeamSteps(NamedTuple):
    """What the trackers below add to a rollout."""

    head_mask: Any = ()  # [E, T, agents]; the bonus's heads that each step trains
    gate: Any = ()  # [E, T]; 1 where the agents are to differ
    rewarded_frames: Any = ()  # [E, T, ...]; that of the episode's latest reward
    rooms: Any = ()  # [E, T]; of each observation
    visits: Any = ()  # [E, T]; to the position that each action led to


def _noting(rollout: Rollout, **fields: np.ndarray) -> Rollout:
    return rollout._replace(tracked=TeamSteps(*rollout.tracked)._replace(**fields))


def positions(rollout: Rollout) -> np.ndarray:
    """Tasks without any have zeros."""
    zeros = np.zeros((*rollout.rewards.shape, 4), np.int32)
    return rollout.positions if len(rollout.positions) else zeros


class Assignment(Tracker):
    """Each agent keeps a block of environments. Its steps train some of the bonus's heads."""

    def __init__(self, num_envs: int, eligible: np.ndarray, probability: float) -> None:
        super().__init__()
        self._agents = np.arange(num_envs, dtype=np.int32) // (num_envs // len(eligible))
        self._eligible, self._probability = eligible, probability

    def inputs(self, rollout: Rollout, rows: slice, t: int) -> Arrays:
        return {"agent": self._agents[rows]}

    def finish(self, rollout: Rollout, rng: np.random.Generator) -> Rollout:
        drawn = draw_mask(rng, (*rollout.rewards.shape, len(self._eligible)), self._probability)
        return _noting(rollout, head_mask=drawn * self._eligible[self._agents, None])


class Gate(Tracker):
    """Opens where an episode has come far enough for the agents to differ.

    It also notes each observation's room, and the frame of the latest reward. As in the original,
    a reward is noticed a step late, so an episode's last one counts for the next episode.
    """

    reads_observations = True

    def __init__(
        self,
        num_envs: int,
        observations: ObservationFormat,
        *,
        stacked_frames: bool,
        score: float,
        shut_rooms: Sequence[int],
    ) -> None:
        self._format, self._stacked_frames = observations, stacked_frames
        self._score, self._shut_rooms = score, shut_rooms
        self._blank = _GREY if observations.is_bytes else 0
        super().__init__(
            score=np.zeros(num_envs, np.float32),
            frame=np.repeat(self._frames(observations.blank()), num_envs, axis=0),
            reward=np.zeros(num_envs, np.float32),
            room=np.full(num_envs, -1, np.int32),
        )

    def finish(self, rollout: Rollout, rng: np.random.Generator) -> Rollout:
        score, frame, reward = (self.carried[name] for name in ("score", "frame", "reward"))
        scores = np.empty_like(rollout.rewards)
        frames = np.empty((*scores.shape, *frame.shape[1:]), frame.dtype)
        for t in range(rollout.steps):
            new = rollout.news[:, t] > 0
            score[new], frame[new] = 0, self._blank
            frames[:, t] = frame
            scores[:, t] = score = score + reward
            if (paid := reward > 0).any():
                frame[paid] = self._frames(rollout.observations[paid, t])
            reward = rollout.rewards[:, t]

        *_, rooms, levels = np.moveaxis(positions(rollout), -1, 0)
        rooms_before = np.column_stack([self.carried["room"], rooms[:, :-1]])
        self.carried = {"score": score, "frame": frame, "reward": reward, "room": rooms[:, -1]}
        # The score after each action, but at the rollout's last step the one before it.
        far_enough = np.column_stack([scores[:, 1:], scores[:, -1]]) > self._score
        gate = far_enough & ~(np.isin(rooms, self._shut_rooms) & (levels == 0))
        return _noting(
            rollout, gate=gate.astype(np.float32), rewarded_frames=frames, rooms=rooms_before
        )

    def _frames(self, observations: np.ndarray) -> np.ndarray:
        return np.asarray(self._format.newest_frame(observations, self._stacked_frames))


class VisitCounts(Tracker):
    """Visits to each position in earlier rollouts, by each agent or by all."""

    def __init__(self, by_agent: bool) -> None:
        super().__init__()
        self._by_agent = by_agent
        self._counts: collections.Counter[tuple[int, ...]] = collections.Counter()

    def finish(self, rollout: Rollout, rng: np.random.Generator) -> Rollout:
        table = rollout.inputs["agent"] * self._by_agent
        keys = list(map(tuple, np.dstack([table, positions(rollout)]).reshape(-1, 5).tolist()))
        visits = np.array([self._counts[key] for key in keys], np.float32)
        self._counts.update(keys)
        return _noting(rollout, visits=visits.reshape(table.shape))

    def get_state(self) -> State:
        return {"rows": np.array([(*key, count) for key, count in self._counts.items()], np.int64)}

    def set_state(self, state: State) -> None:
        self._counts = collections.Counter({tuple(key): n for *key, n in state["rows"].tolist()})
