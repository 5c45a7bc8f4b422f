"""A bonus with an optimiser of its own, for loops that are not ours."""

import os
from pathlib import Path

import numpy as np
import numpy.typing as npt
import tensorflow as tf
from gymnasium.spaces import Discrete

from tf_curiosity.bonuses.bonus import Bonus, as_rollout
from tf_curiosity.errors import RunError, UserError
from tf_curiosity.networks import weights
from tf_curiosity.networks.inputs import action_dtype
from tf_curiosity.optimizers.adam import Adam
from tf_curiosity.runs.archives import read_state, write_state

_ROWS_AT_ONCE = 256  # for `rewards`, so that its memory does not grow with the batch


class BonusTrainer:
    """Takes NumPy arrays of raw observations and actions, with any leading axes of any size."""

    def __init__(self, bonus: Bonus, *, lr: float = 1e-4, seed: int = 0) -> None:
        bonus.make_variables()
        self.bonus = bonus
        self._variables = weights.named_variables(bonus)
        self._optimizer = Adam(weights.trainable(self._variables), lr)
        self._rng = np.random.default_rng(seed)

        seen, taken = bonus.observation_space, bonus.action_space
        self._observation = tf.TensorSpec((None, *seen.shape), seen.dtype)
        self._action = tf.TensorSpec((None, *taken.shape), action_dtype(taken))
        inputs = [self._observation, self._action, self._observation]
        draws = tf.nest.map_structure(
            lambda array: tf.TensorSpec((None, *array.shape[1:]), array.dtype),
            bonus.draw(np.random.default_rng(0), (1, 1)),
        )
        self._rewards = tf.function(lambda *batch: bonus(*batch), inputs, autograph=False)
        self._step = tf.function(self._minimise, [*inputs, draws], autograph=False)

    def observe(self, observations: npt.ArrayLike) -> None:
        """Add to the observation statistics. Some random play first makes early rewards sound."""
        self.bonus.observe(_flatten("observations", observations, self._observation)[0])

    def rewards(
        self, observations: npt.ArrayLike, actions: npt.ArrayLike, next_observations: npt.ArrayLike
    ) -> np.ndarray:
        """The raw bonus of each transition. This changes nothing."""
        batch, shape = self._batch(observations, actions, next_observations)
        starts = range(0, len(batch[0]), _ROWS_AT_ONCE)
        parts = [
            self._rewards(*(x[start : start + _ROWS_AT_ONCE] for x in batch)) for start in starts
        ]
        return np.concatenate(parts).reshape(shape)

    def update(
        self, observations: npt.ArrayLike, actions: npt.ArrayLike, next_observations: npt.ArrayLike
    ) -> float:
        """Observe the batch and take one Adam step on it. Returns the loss before that step."""
        batch, _ = self._batch(observations, actions, next_observations)
        self.bonus.observe(batch[0])
        loss = float(self._step(*batch, self.bonus.draw(self._rng, (len(batch[0]), 1))))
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
        parts = [
            _flatten("observations", observations, self._observation),
            _flatten("actions", actions, self._action),
            _flatten("next_observations", next_observations, self._observation),
        ]
        batch, shapes = zip(*parts, strict=True)
        if len(set(shapes)) > 1:
            raise UserError(f"the batch's arrays have leading axes {shapes}; make them equal.")
        space = self.bonus.action_space
        if isinstance(space, Discrete) and not 0 <= batch[1].min() <= batch[1].max() < space.n:
            raise UserError(f"actions has values outside {space}; give those that were taken.")
        return batch, shapes[0]


def _flatten(
    name: str, values: npt.ArrayLike, spec: tf.TensorSpec
) -> tuple[np.ndarray, tuple[int, ...]]:
    """The array with one leading axis, and the leading axes that it had."""
    array, shape, dtype = np.asarray(values), tuple(spec.shape[1:]), spec.dtype.as_numpy_dtype
    leading = array.shape[: array.ndim - len(shape)]
    if array.shape != (*leading, *shape) or not array.size:
        raise UserError(f"{name} has shape {array.shape}; give one or more of shape {shape}.")
    with np.errstate(invalid="ignore"):
        converted = array.astype(dtype, copy=False)
    # Such as pixels scaled to [0, 1], which would all become 0.
    faithful = np.isfinite(converted) if spec.dtype.is_floating else converted == array
    if not faithful.all():
        raise UserError(f"{name} has values that are no finite {spec.dtype.name}; give raw ones.")
    return converted.reshape(-1, *shape), leading
