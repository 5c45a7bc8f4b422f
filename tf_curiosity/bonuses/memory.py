"""What a bonus remembers: of each environment's episode, in time order, and of its whole life."""

import functools
from typing import Any

import numpy as np

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.bonuses.combined import Combined
from tf_curiosity.errors import RunError, UserError, place_of
from tf_curiosity.experience.rollout import Steps
from tf_curiosity.state import State, pack, unpack


class Memories:
    def __init__(self, bonus: Bonus) -> None:
        self._bonus = bonus
        self._of_parts = list(map(Memories, bonus.rewarding)) if isinstance(bonus, Combined) else []
        self._of_env: dict[int, Any] = {}
        self._of_life: list[Any] = []  # from its first use on

    def rewards(self, steps: Steps, scores: Any) -> np.ndarray:
        """The raw rewards [E, T], from what `call` gave for each step, as arrays [E, T, ...]."""
        if not (bonus := self._bonus).has_memory:
            return scores
        if isinstance(bonus, Combined):
            parts = zip(self._of_parts, scores, strict=True)
            return functools.reduce(bonus.operator, (x.rewards(steps, its) for x, its in parts))
        try:
            if bonus.is_episodic:
                scores = self._in_time_order(bonus.as_remembered(steps), scores)
            self._of_life = self._of_life or [bonus.start_life()]
            rewards = np.asarray(bonus.lifelong_rewards(self._of_life[0], scores), np.float32)
            if rewards.shape != steps.starts.shape:
                raise ValueError(f"its rewards have shape {rewards.shape}, not one for each step")
        except Exception as error:
            raise RunError(f"the bonus raised {error!r}{place_of(error)}") from error
        return rewards

    def _in_time_order(self, steps: Steps, scores: np.ndarray) -> np.ndarray:
        bonus, results = self._bonus, []
        for env, starts in enumerate(steps.starts.tolist()):
            copies = (array[env].copy() for array in steps[:3])  # A memory may keep them.
            for is_start, *transition in zip(starts, *copies, scores[env], strict=True):
                if is_start or env not in self._of_env:
                    self._of_env[env] = bonus.start_episode(transition[0])
                results.append(bonus.episodic_reward(self._of_env[env], *transition))
                if results[-1] is None:
                    raise TypeError("`episodic_reward` returns nothing")
        return np.array(results, np.float32).reshape(steps.starts.shape + np.shape(results[0]))

    def get_state(self) -> State:
        parts = [each.get_state() for each in self._of_parts]
        try:
            return {"episodes": pack(self._of_env), "life": pack(self._of_life), "parts": parts}
        except TypeError as error:
            raise UserError(f"a bonus's memory {error}.") from error

    def set_state(self, state: State) -> None:
        self._of_env, self._of_life = unpack(state["episodes"]), unpack(state["life"])
        for memories, its_state in zip(self._of_parts, state["parts"], strict=False):
            memories.set_state(its_state)
