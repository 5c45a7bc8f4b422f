"""Several bonuses as one. Each part learns as it would alone."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.errors import UserError
from tf_curiosity.execution.losses import Loss, total
from tf_curiosity.experience.rollout import Rollout

_OPERATORS = {"+": operator.add, "*": operator.mul}


class Combined(Bonus):
    """What `first + second` or `first * second` gives."""

    def __init__(self, sign: str, *parts: Bonus) -> None:
        spaces = parts[0].observation_space, parts[0].action_space
        if any((part.observation_space, part.action_space) != spaces for part in parts):
            raise UserError("the bonuses were built for different spaces; build all from the same.")
        super().__init__(*spaces)
        self.parts, self.operator = list(parts), _OPERATORS[sign]
        self.sees_final_observations = any(part.sees_final_observations for part in parts)
        self.runs_under_xla = all(part.runs_under_xla for part in parts)

    @property
    def rewarding(self) -> list[Bonus]:
        """The first of its parts, or all."""
        return self.parts

    @property
    def is_episodic(self) -> bool:
        return any(part.is_episodic for part in self.rewarding)

    @property
    def has_memory(self) -> bool:
        return any(part.has_memory for part in self.rewarding)

    @property
    def call_is_reward(self) -> bool:
        return all(part.call_is_reward for part in self.parts)

    def call(self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor) -> Any:
        return self._scores(part(observation, action, next_observation) for part in self.rewarding)

    def rewards(self, rollout: Rollout) -> Any:
        views = itertools.islice(self._views(rollout), len(self.rewarding))
        return self._scores(part.rewards(view) for _, part, view in views)

    def _scores(self, of_parts: Iterable[Any]) -> Any:
        """With a memory among them, they can be combined only after that has had its say."""
        return tuple(of_parts) if self.has_memory else functools.reduce(self.operator, of_parts)

    def observe(self, observations: np.ndarray) -> None:
        for part in self.parts:
            part.observe(observations)

    def observe_rollout(self, rollout: Rollout) -> None:
        for part in self.parts:
            part.observe_rollout(rollout)

    def prepare(self, rollout: Rollout) -> dict[str, Any]:
        return self._side_by_side(lambda part, view: part.prepare(view), rollout)

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, Any]:
        return {
            self._prefix(place) + name: array
            for place, part in enumerate(self.parts)
            for name, array in part.draw(rng, shape).items()
        }

    def training_loss(self, rollout: Rollout) -> tf.Tensor:
        return tf.add_n([part.training_loss(view) for _, part, view in self._views(rollout)])

    def losses_on(self, minibatch: Rollout) -> dict[str, Loss]:
        losses: dict[str, Loss] = {}
        for _, part, view in self._views(minibatch):
            for name, loss in part.losses_on(view).items():
                losses[name] = total([losses[name], loss]) if name in losses else loss
        return losses

    def diagnostics(self, minibatch: Rollout) -> dict[str, tf.Tensor]:
        return self._side_by_side(lambda part, view: part.diagnostics(view), minibatch)

    def make_variables(self) -> None:
        for part in self.parts:
            part.make_variables()

    def _prefix(self, place: int) -> str:
        """Of a part's extras and log columns, as two parts may use the same names."""
        return f"{place}/"

    def _side_by_side(
        self, of_part: Callable[[Bonus, Rollout], dict[str, Any]], rollout: Rollout
    ) -> dict[str, Any]:
        return {
            prefix + name: value
            for prefix, part, view in self._views(rollout)
            for name, value in of_part(part, view).items()
        }

    def _views(self, rollout: Rollout) -> Iterable[tuple[str, Bonus, Rollout]]:
        """Each part with its prefix, and the rollout as it would see it alone."""
        for place, part in enumerate(self.parts):
            prefix = self._prefix(place)
            extras = {
                k.removeprefix(prefix): x for k, x in rollout.extras.items() if k.startswith(prefix)
            }
            kept = rollout.true_next_observations if part.sees_final_observations else ()
            yield prefix, part, rollout._replace(extras=extras, true_next_observations=kept)


class WithAuxiliary(Combined):
    """Only the `main` bonus rewards. A fork's further network learns in the same step."""

    def __init__(self, main: Bonus, auxiliary: Bonus | None) -> None:
        super().__init__("+", main, *filter(None, [auxiliary]))
        self.main, self.auxiliary = main, auxiliary

    @property
    def rewarding(self) -> list[Bonus]:
        return [self.main]

    def _prefix(self, place: int) -> str:
        return ""  # The originals' log columns have none.
