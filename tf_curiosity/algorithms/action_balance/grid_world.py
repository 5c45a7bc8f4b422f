"""The paper's tabular experiment, in which counts stand in for both bonuses.

It is plain Python, as NumPy's calls would take longer than sums over four actions do.
"""

import bisect
import collections
import dataclasses
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

from tf_curiosity.algorithms.action_balance.grid_settings import Cell, GridSettings

SIDE = 40
STEPS_BETWEEN_NOTES = 10  # of the coverage

_MOVES = (-1, 0), (1, 0), (0, 1), (0, -1)
_UNIFORM = [0.25] * 4
_EPISODE_STEPS = 200
_FAMILIARITY = 1.02  # A bonus shrinks by this factor with each visit.
_GAMMA, _LAMBDA, _LEARNING_RATE = 0.99, 0.95, 0.1


class Move(NamedTuple):
    start: Cell
    action: int
    end: Cell


@dataclasses.dataclass
class Entry:
    """Of one cell. The lists are by action."""

    value: float = 0.0
    counts: list[int] = dataclasses.field(default_factory=lambda: [0] * 4)
    advantages: list[float] = dataclasses.field(default_factory=lambda: [0.0] * 4)
    rewards: list[int] = dataclasses.field(default_factory=lambda: [0] * 4)


class Run:
    """From empty tables to the goal, or to the last episode's end. `draw` gives uniform numbers."""

    def __init__(
        self, settings: GridSettings, goal: Cell | None, draw: Callable[[], float]
    ) -> None:
        self._settings, self._goal, self._draw = settings, goal, draw
        self.table: dict[Cell, Entry] = collections.defaultdict(Entry)
        self.departures: collections.Counter[Cell] = collections.Counter()
        self.seen_rates: list[float] = []
        self.steps = 0
        self._block: list[Move] = []

    def play(self) -> bool:
        """Whether the goal ended the run."""
        return any(self._play_episode() for _ in range(self._settings.total_times))

    def policy(self, cell: Cell) -> list[float]:
        settings, entry = self._settings, self.table[cell]
        balance = settings.action_count_coef * math.sqrt(sum(entry.counts))
        logits = [
            balance / (1 + n)
            + advantage
            + settings.global_count_coef * _FAMILIARITY**-n
            + settings.q_coef * reward / max(n, 1)
            for n, advantage, reward in zip(
                entry.counts, entry.advantages, entry.rewards, strict=True
            )
        ]
        highest = max(logits)
        weights = [math.exp(logit - highest) for logit in logits]
        total = sum(weights)
        return [weight / total for weight in weights]

    def step(self, cell: Cell) -> Move:
        action = self._choose(cell)
        (x, y), (dx, dy) = cell, _MOVES[action]
        on_board = 0 <= x + dx < SIDE and 0 <= y + dy < SIDE
        move = Move(cell, action, (x + dx, y + dy) if on_board else cell)
        self.steps += 1
        self.departures[cell] += 1
        self._block.append(move)
        if self.steps % self._settings.make_sample_freq == 0:
            self._learn()
        if self.steps % STEPS_BETWEEN_NOTES == 0:
            self._note_coverage()
        return move

    def _play_episode(self) -> bool:
        cell = 0, 0
        for step in range(1, _EPISODE_STEPS + 1):
            cell = self.step(cell).end
            # As in the original, a goal on the last step does not end the run.
            if cell == self._goal and step < _EPISODE_STEPS:
                self._note_coverage()
                return True
        return False

    def _choose(self, cell: Cell) -> int:
        explores = self._draw() < self._settings.exploration_prob
        chances = _UNIFORM if explores or self._settings.pi_func == "random" else self.policy(cell)
        if not self._settings.stochastic and chances != _UNIFORM:
            return chances.index(max(chances))
        return bisect.bisect(list(itertools.accumulate(chances[:-1])), self._draw())

    def _learn(self) -> None:
        """As in the original, a block runs on across the ends of episodes."""
        block, self._block = self._block, []
        reached = [self.table[move.end] for move in block]
        following = [entry.value for entry in reached[1:]] + [0.0]
        errors = [
            self._settings.state_reward_coef * _FAMILIARITY ** -sum(entry.counts)
            + _GAMMA * next_value
            - entry.value
            for entry, next_value in zip(reached, following, strict=True)
        ]
        advantage = 0.0
        for move, error in zip(reversed(block), reversed(errors), strict=True):
            advantage = error + _GAMMA * _LAMBDA * advantage
            self.table[move.start].advantages[move.action] = advantage  # The earliest visit wins.

        reward = sum(move.end == self._goal for move in block)
        for move, entry, error in zip(block, reached, errors, strict=True):
            entry.value += _LEARNING_RATE * error
            self.table[move.start].counts[move.action] += 1
            self.table[move.start].rewards[move.action] += reward

    def _note_coverage(self) -> None:
        self.seen_rates.append(len(self.departures) / SIDE**2)
