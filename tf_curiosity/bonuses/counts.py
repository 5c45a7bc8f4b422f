"""Counts of visits to a state, as RIDE, NovelD and E3B's baselines keep them."""

import collections
from typing import Any

import numpy as np

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.envs.spaces import centre_and_radius
from tf_curiosity.errors import check_choice, check_range
from tf_curiosity.experience.keys import key_of
from tf_curiosity.experience.rollout import Steps


class CountsBonus(Bonus):
    """1 / √N(o′), where N counts this episode's visits; or with `form="first_visit"`, N(o′) = 1.

    With `key="state"` it counts the task's own states where the task names them, as MiniGrid's
    whole grid does. Else it counts observations, fractions in `bins` parts of their bounds.
    Without `count_start` it leaves an episode's first state out, which is the authors' slip.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        *,
        form: str = "root",
        key: str = "state",
        bins: int = 20,
        count_start: bool = True,
    ) -> None:
        super().__init__(observation_space, action_space)
        check_choice("form", form, ("root", "first_visit"))
        check_choice("key", key, ("state", "observation"))
        check_range("bins", bins, 1, 10**6)
        self.form, self.key, self.bins, self.count_start = form, key, bins, count_start

    def start_episode(self, observation: Any) -> collections.Counter[int]:
        return collections.Counter([int(observation)] if self.count_start else [])

    def episodic_reward(
        self, memory: Any, observation: Any, action: Any, next_observation: Any, score: Any
    ) -> float:
        memory[key := int(next_observation)] += 1
        visits = memory[key]
        return visits**-0.5 if self.form == "root" else float(visits == 1)

    def as_remembered(self, steps: Steps) -> Steps:
        """With keys in the place of observations."""
        if self.key == "state" and len(steps.state_keys):
            keys, next_keys = np.moveaxis(steps.state_keys, -1, 0)
        else:
            keys, next_keys = self._keys(steps.observations), self._keys(steps.next_observations)
        return steps._replace(observations=keys, next_observations=next_keys)

    def _keys(self, observations: np.ndarray) -> np.ndarray:
        if observations.dtype.kind == "f":  # Exact floats would never repeat.
            centre, radius = centre_and_radius(self.observation_space)
            width = 2 * radius.astype(float) / self.bins
            binned = centre + np.rint((observations - centre) / width) * width
            # Whole numbers may be a Dict's, joined as floats. Adding 0 makes -0 the same as 0.
            observations = np.where(observations % 1, binned, observations) + 0.0
        return np.array([list(map(key_of, of_env)) for of_env in observations])
