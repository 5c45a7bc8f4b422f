"""The sum or the product of bonuses. Each part learns as it would alone."""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.errors import UserError
from tf_curiosity.experience.rollout import Rollout

_OPERATORS = {"+": operator.add, "*": operator.mul}


class Combined(Bonus):
    """What `first + second` or `first * second` gives."""

    def __init__(self, sign: str, *parts: Bonus) -> None:
        seen, taken = parts[0].observation_space, parts[0].action_space
        if any((part.observation_space, part.action_space) != (seen, taken) for part in parts):
            raise UserError("the bonuses were built for different spaces; build all from the same.")
        super().__init__(seen, taken)
        self.parts, self._operator = list(parts), _OPERATORS[sign]
        self.sees_final_observations = any(part.sees_final_observations for part in parts)
        self.call_is_reward = all(part.call_is_reward for part in parts)
        self.runs_under_xla = all(part.runs_under_xla for part in parts)

    @property
    def is_episodic(self) -> bool:
        return any(part.is_episodic for part in self.parts)

    def call(self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor) -> Any:
        return self._scores(part(observation, action, next_observation) for part in self.parts)

    def rewards(self, rollout: Rollout) -> Any:
        return self._scores(part.rewards(own) for part, own in self._views(rollout))

    def _scores(self, of_parts: Iterable[Any]) -> Any:
        """With a memory among them, they can be combined only after that has had its say."""
        return tuple(of_parts) if self.is_episodic else functools.reduce(self._operator, of_parts)

    def start_episode(self, observation: np.ndarray) -> list[Any]:
        return [part.start_episode(observation) for part in self.parts]

    def episodic_reward(
        self, memory: Any, observation: Any, action: Any, next_observation: Any, score: Any
    ) -> float:
        rewards = (
            part.episodic_reward(own, observation, action, next_observation, own_score)
            for part, own, own_score in zip(self.parts, memory, score, strict=True)
        )
        return functools.reduce(self._operator, rewards)

    def observe(self, observations: np.ndarray) -> None:
        for part in self.parts:
            part.observe(observations)

    def prepare(self, rollout: Rollout) -> dict[str, Any]:
        return self._side_by_side(lambda part: part.prepare(rollout))

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, Any]:
        return self._side_by_side(lambda part: part.draw(rng, shape))

    def training_loss(self, rollout: Rollout) -> tf.Tensor:
        return tf.add_n([part.training_loss(own) for part, own in self._views(rollout)])

    def diagnostics(self, minibatch: Rollout) -> dict[str, tf.Tensor]:
        views = {id(part): own for part, own in self._views(minibatch)}
        return self._side_by_side(lambda part: part.diagnostics(views[id(part)]))

    def make_variables(self) -> None:
        for part in self.parts:
            part.make_variables()

    def _side_by_side(self, of_part: Callable[[Bonus], dict[str, Any]]) -> dict[str, Any]:
        """Each name gets its part's place before it, as two parts may use the same."""
        return {
            f"{place}/{name}": value
            for place, part in enumerate(self.parts)
            for name, value in of_part(part).items()
        }

    def _views(self, rollout: Rollout) -> Iterable[tuple[Bonus, Rollout]]:
        """Each part, and the rollout with its own extras under their own names."""
        for place, part in enumerate(self.parts):
            prefix = f"{place}/"
            shared = {k: x for k, x in rollout.extras.items() if "/" not in k}
            own = {
                k.removeprefix(prefix): x for k, x in rollout.extras.items() if k.startswith(prefix)
            }
            yield part, rollout._replace(extras=shared | own)
