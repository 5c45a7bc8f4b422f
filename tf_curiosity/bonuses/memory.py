"""An episodic bonus's memory of each environment, which is read and written in time order."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.errors import RunError, UserError, place_of
from tf_curiosity.experience.rollout import Steps
from tf_curiosity.state import State, pack, unpack


class Memories:
    def __init__(self, bonus: Bonus) -> None:
        self._bonus = bonus
        self._of_env: dict[int, Any] = {}

    def rewards(self, steps: Steps, scores: Any) -> np.ndarray:
        """The raw rewards [E, T], from what `call` gave for each step, as arrays [E, T, ...]."""
        if not self._bonus.is_episodic:
            return scores
        rewards = np.empty(steps.starts.shape, np.float32)
        try:
            for at in np.ndindex(rewards.shape):
                before, action, after = (x[at].copy() for x in steps[:3])  # A memory may keep them.
                if steps.starts[at] or at[0] not in self._of_env:
                    self._of_env[at[0]] = self._bonus.start_episode(before)
                score = tf.nest.map_structure(lambda each, at=at: each[at], scores)
                memory = self._of_env[at[0]]
                reward = self._bonus.episodic_reward(memory, before, action, after, score)
                if reward is None:
                    raise TypeError("`episodic_reward` returns nothing")
                rewards[at] = reward
        except Exception as error:
            raise RunError(f"the bonus raised {error!r}{place_of(error)}") from error
        return rewards

    def get_state(self) -> State:
        try:
            return {"memories": pack(self._of_env)}
        except TypeError as error:
            raise UserError(f"a bonus's memory {error}.") from error

    def set_state(self, state: State) -> None:
        self._of_env = unpack(state["memories"])
