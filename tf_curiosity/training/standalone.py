"""A bonus with an optimiser of its own, for loops that are not ours."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus, as_rollout
from tf_curiosity.bonuses.custom import check_variables
from tf_curiosity.errors import RunError, UserError, check_range
from tf_curiosity.machine import set_up_gpus
from tf_curiosity.networks import weights
from tf_curiosity.networks.convolution import doubled, on_doubled_batches
from tf_curiosity.networks.inputs import action_dtype
from tf_curiosity.optimizers.adam import Adam
from tf_curiosity.runs.archives import read_state, write_state
from tf_curiosity.spaces import conform

_ROWS_AT_ONCE = 256  # for `rewards`, so that its memory does not grow with the batch


class BonusTrainer:
    """Takes NumPy arrays of raw observations and actions, with any leading axes of any size."""

    def __init__(self, bonus: Bonus, *, lr: float = 1e-4, seed: int = 0) -> None:
        if not isinstance(bonus, Bonus):
            raise UserError(f"{bonus!r} is no bonus; build one from the two spaces, and give that.")
        check_range("lr", lr, 0)
        set_up_gpus()
        bonus.make_variables()
        self.bonus = bonus
        self._variables = weights.named_variables(bonus)
        self._optimizer = Adam(weights.trainable(self._variables), lr)
        self._rng = np.random.default_rng(seed)

        inputs = list(bonus.transition_specs())
        draws = tf.nest.map_structure(
            lambda array: tf.TensorSpec((None, *array.shape[1:]), array.dtype),
            bonus.draw(np.random.default_rng(0), (1, 1)),
        )
        self._rewards = tf.function(self._score, inputs, autograph=False)
        self._step = tf.function(self._minimise, [*inputs, draws], autograph=False)
        check_variables(bonus, self._rewards.get_concrete_function())

    def observe(self, observations: npt.ArrayLike) -> None:
        """Add to the observation statistics. Some random play first makes early rewards sound."""
        self.bonus.observe(_flatten("observations", observations, self.bonus.observation_space)[0])

    def rewards(
        self, observations: npt.ArrayLike, actions: npt.ArrayLike, next_observations: npt.ArrayLike
    ) -> np.ndarray:
        """The raw bonus of each transition. This changes nothing."""
        batch, shape = self._batch(observations, actions, next_observations)
        starts = range(0, len(batch[0]), _ROWS_AT_ONCE)
        parts = ([x[start : start + _ROWS_AT_ONCE] for x in batch] for start in starts)
        rewards = np.concatenate([self._rewards(*doubled(part)) for part in parts])
        return rewards[: len(batch[0])].reshape(shape)

    def update(
        self, observations: npt.ArrayLike, actions: npt.ArrayLike, next_observations: npt.ArrayLike
    ) -> float:
        """Observe `next_observations` and take one Adam step. Returns the loss before it."""
        batch, _ = self._batch(observations, actions, next_observations)
        self.bonus.observe(batch[2])
        draws = self.bonus.draw(self._rng, (len(batch[0]), 1))
        loss = float(self._step(*doubled([*batch, draws])))
        if not np.isfinite(loss):
            raise RunError("the bonus's loss is no longer finite; restore it, and lower lr.")
        return loss

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the weights, statistics, optimiser and generator to one file, atomically."""
        state = {
            "weights": weights.read(self._variables),
            "optimizer": self._optimizer.get_state(),
            "rng": self._rng.bit_generator.state,
        }
        write_state(Path(path), {"bonus": state})

    def restore(self, path: str | os.PathLike[str]) -> None:
        """Go on from what `save` wrote, for a bonus that was built in the same way."""
        state = read_state(Path(path)).get("bonus")
        if state is None:
            raise UserError(f"{path} holds no bonus; give a file that BonusTrainer.save wrote.")
        if problem := weights.misfit(self._variables, state["weights"]):
            raise UserError(f"{path} holds another bonus ({problem}); build it as it was built.")
        weights.write(self._variables, state["weights"])
        self._optimizer.set_state(state["optimizer"])
        self._rng.bit_generator.state = state["rng"]

    @on_doubled_batches()
    def _score(self, *batch: tf.Tensor) -> tf.Tensor:
        return self.bonus(*batch)

    @on_doubled_batches()
    def _minimise(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor, draws: dict
    ) -> tf.Tensor:
        rollout = as_rollout(observation, action, next_observation)
        rollout = rollout.with_extras(self.bonus.prepare(rollout) | draws)
        with tf.GradientTape() as tape:
            loss = self.bonus.training_loss(rollout)
        gradients = tape.gradient(loss, self._optimizer.variables, unconnected_gradients="zero")
        self._optimizer.apply(list(map(tf.convert_to_tensor, gradients)))
        return loss

    def _batch(
        self, observations: npt.ArrayLike, actions: npt.ArrayLike, next_observations: npt.ArrayLike
    ) -> tuple[tuple[np.ndarray, ...], tuple[int, ...]]:
        seen, taken = self.bonus.observation_space, self.bonus.action_space
        parts = [
            _flatten("observations", observations, seen),
            _flatten("actions", actions, taken, action_dtype(taken)),
            _flatten("next_observations", next_observations, seen),
        ]
        batch, shapes = zip(*parts, strict=True)
        if len(set(shapes)) > 1:
            raise UserError(f"the batch's arrays have leading axes {shapes}; make them equal.")
        return batch, shapes[0]


def _flatten(
    name: str, values: npt.ArrayLike, space: Any, dtype: type | None = None
) -> tuple[np.ndarray, tuple[int, ...]]:
    """The array with one leading axis, and the leading axes that it had."""
    try:
        array = conform(values, space, dtype)
    except (TypeError, ValueError) as error:
        raise UserError(f"{name} do not fit their space ({error}); give raw ones.") from error
    leading = array.shape[: array.ndim - len(space.shape)]
    if array.shape != (*leading, *space.shape) or not array.size:
        raise UserError(f"{name} has shape {array.shape}; give one or more of shape {space.shape}.")
    return array.reshape(-1, *space.shape), leading
