"""The fork whose bonus grows with the time at which a frame tends to occur in an episode."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus, transitions
from tf_curiosity.bonuses.distillation import RndBonus
from tf_curiosity.execution.losses import Loss, differentiate
from tf_curiosity.execution.slices import map_rollout
from tf_curiosity.execution.subsets import draw_weights, weighted_mean
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks.distillation import FEATURES, Predictor, squared_error
from tf_curiosity.networks.layers import Layers
from tf_curiosity.networks.tensors import Tensors, by_step, merge_axes
from tf_curiosity.training.tracker import Arrays, Tracker

_HORIZON = 4500  # In the original it does not follow the time limit.
_NAMES = [f"{layer}step_pred" for layer in ("c1", "c2", "c3", "fc1_", "fc2_", "fc3_")]


class Counted(NamedTuple):
    step_counts: Any  # [E, T]; since each episode's first observation


def _shift(rollout: Rollout) -> tf.Tensor:
    """[E, T, 1]"""
    counts = tf.cast(rollout.tracked.step_counts, tf.float32)
    return tf.sqrt(counts / _HORIZON / FEATURES)[..., None]


class ShiftedBonus(RndBonus):
    """The predictor learns a shifted target, but the reward is its distance from the true one."""

    def training_loss(self, rollout: Rollout) -> tf.Tensor:
        shifted = rollout.extras["target_features"] + _shift(rollout)
        return super().training_loss(rollout.with_extras({"target_features": shifted}))


class StepNetwork(Bonus):
    """Estimates the shift from the present frame. Nothing reads it but the log."""

    def __init__(self, bonus: RndBonus, layers: Layers, width: int) -> None:
        super().__init__(bonus.observation_space, bonus.action_space)
        self.name = "step_network"
        self._frame, self._proportion = bonus.normaliser.frame, bonus.proportion
        self.network = Predictor(layers, bonus.format, width, names=_NAMES)
        self.predict_shift(bonus.format.blank())  # This makes the variables.

    def predict_shift(self, observation: tf.Tensor) -> tf.Tensor:
        return self.network(self._frame(observation))

    def estimates(self, rollout: Rollout) -> tf.Tensor:
        """[E, T], of the step count over 4,500 · 512."""
        shift = self.predict_shift(transitions(rollout).observation)
        return by_step(squared_error(0.0, shift), rollout.steps)

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Arrays:
        return {"step_weights": draw_weights(rng, shape, self._proportion)}

    def losses_on(self, minibatch: Rollout) -> dict[str, Loss]:
        if not self.trainable:
            return {}
        return {"step_loss": differentiate(self.training_loss, self, minibatch, self._proportion)}

    def diagnostics(self, minibatch: Rollout) -> Tensors:
        def terms(part: Rollout) -> Tensors:
            return {"int_step_rew": self.estimates(part), "step_loss": self._loss_by_row(part)}

        return {name: tf.reduce_mean(x) for name, x in map_rollout(terms, minibatch).items()}

    def _loss_by_row(self, rollout: Rollout) -> tf.Tensor:
        return tf.fill(rollout.rewards.shape[:1], self.training_loss(rollout))

    def training_loss(self, rollout: Rollout) -> tf.Tensor:
        return weighted_mean(
            lambda shift, observation: squared_error(shift, self.predict_shift(observation)),
            merge_axes(rollout.extras["step_weights"]),
            merge_axes(_shift(rollout)),
            transitions(rollout).observation,
        )


class StepCounts(Tracker):
    def __init__(self, num_envs: int) -> None:
        super().__init__(count=np.zeros(num_envs, np.int64))

    def finish(self, rollout: Rollout, rng: np.random.Generator) -> Rollout:
        counts = self._since(_latest_starts(rollout), offset=0)
        self.carried = {"count": counts[:, -1] + 1}
        return rollout._replace(tracked=Counted(counts))

    def _since(self, starts: np.ndarray, offset: int) -> np.ndarray:
        times = np.arange(starts.shape[1])
        return np.where(starts < 0, self.carried["count"][:, None] + times, times - starts - offset)


class LegacyStepCounts(StepCounts):
    """A step too low in an episode's first rollout, and then more than a rollout too high."""

    def finish(self, rollout: Rollout, rng: np.random.Generator) -> Rollout:
        starts, steps = _latest_starts(rollout), rollout.steps
        counts = self._since(np.insert(starts[:, :-1], 0, -1, axis=1), offset=1)
        last = starts[:, -1]
        count = np.where(last < 0, self.carried["count"] + steps, 2 * steps - 1 - last)
        self.carried = {"count": np.where(rollout.news[:, -1], 0, count + 1)}
        return rollout._replace(tracked=Counted(counts))


def _latest_starts(rollout: Rollout) -> np.ndarray:
    """[E, T]: when the latest episode began, or -1 if none has in this rollout."""
    starts = np.where(rollout.news[:, :-1], np.arange(rollout.steps), -1)
    return np.maximum.accumulate(starts, axis=1)
