"""A bonus with an optimiser of its own, for loops that are not ours."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus, as_rollout
from tf_curiosity.bonuses.memory import Memories
from tf_curiosity.bonuses.scaling import Scaling
from tf_curiosity.bonuses.try_out import check_variables
from tf_curiosity.envs.spaces import conform
from tf_curiosity.errors import RunError, UserError, check_range
from tf_curiosity.execution.forms import doubled, for_doubled_batches
from tf_curiosity.experience.rollout import Steps
from tf_curiosity.networks import weights
from tf_curiosity.networks.inputs import action_dtype
from tf_curiosity.optimizers.adam import Adam
from tf_curiosity.process.machine import set_up_gpus
from tf_curiosity.process.ranks import ranks
from tf_curiosity.runs.archives import read_state, write_state
from tf_curiosity.runs.migrations import upgraded_bonus
from tf_curiosity.state import Checkpointed

_ROWS_AT_ONCE = 256  # for `rewards`, so that its memory does not grow with the batch


class BonusTrainer(Checkpointed):
    """Takes NumPy arrays of raw observations and actions, with any leading axes of any size."""

    checkpointed = "_optimizer", "_memories", "_scaling", "_rng"  # all but the bonus's weights

    def __init__(
        self,
        bonus: Bonus,
        *,
        lr: float = 1e-4,
        scaling: str = "discounted_std",
        gamma: float = 0.99,
        seed: int = 0,
    ) -> None:
        """`scaling` and its `gamma` are for `scale`. `seed` is for the draws of `update`."""
        if not isinstance(bonus, Bonus):
            raise UserError(f"{bonus!r} is no bonus; build one from the two spaces, and give that.")
        check_range("lr", lr, 0)
        check_range("gamma", gamma, 0, 1)
        set_up_gpus()
        bonus.make_variables()
        self.bonus = bonus
        self._options = bonus.describe() | {"scaling": scaling, "gamma": gamma}
        self._variables = weights.named_variables(bonus)
        self._optimizer = Adam(weights.trainable(self._variables), lr)
        self._memories, self._scaling = Memories(bonus), Scaling(scaling, gamma)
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
        self,
        observations: npt.ArrayLike,
        actions: npt.ArrayLike,
        next_observations: npt.ArrayLike,
        starts: npt.ArrayLike | None = None,
        state_keys: npt.ArrayLike = (),
    ) -> np.ndarray:
        """The raw bonus of each transition. This changes nothing but the bonus's memory, if any.

        Such a bonus needs each transition once, in time order, with the leading axes [environments]
        or [environments, steps]. `starts` has those too, and is true where an episode starts.
        `state_keys` [..., 2] may name the states before and after, for a bonus that counts them.
        """
        batch, shape = self._batch(observations, actions, next_observations)
        firsts = range(0, len(batch[0]), _ROWS_AT_ONCE)
        parts = (self._rewards(*doubled([x[i : i + _ROWS_AT_ONCE] for x in batch])) for i in firsts)
        scores = tf.nest.map_structure(lambda *each: np.concatenate(each)[: len(batch[0])], *parts)
        if not self.bonus.has_memory:
            return scores.reshape(shape)
        if not self.bonus.is_episodic:
            starts = np.zeros(shape, bool)
        if starts is None or np.shape(starts) != shape or len(shape) > 2:
            raise UserError(
                "a bonus with a memory needs the leading axes [environments] or [environments, "
                "steps], and an episodic bonus needs `starts` with those too."
            )
        keys = np.asarray(state_keys)
        if keys.size and (keys.shape != (*shape, 2) or keys.dtype.kind not in "iu"):
            raise UserError(f"state_keys do not fit; give integers of shape {(*shape, 2)}.")
        by_env = (*shape, 1, 1)[:2]
        *arrays, scores = tf.nest.map_structure(
            lambda x: x.reshape(by_env + x.shape[1:]), (*batch, scores)
        )
        keys_by_env = keys.reshape(*by_env, 2) if keys.size else ()
        steps = Steps._make([*arrays, np.reshape(starts, by_env), keys_by_env])
        return self._memories.rewards(steps, scores).reshape(shape)

    def scale(self, rewards: npt.ArrayLike) -> np.ndarray:
        """Raw rewards [environments] or [environments, steps], in time order, as learners use them.

        They also join the statistics by which they are scaled.
        """
        raw = np.asarray(rewards, np.float32)
        if raw.ndim > 2 or not raw.size:
            raise UserError(f"rewards has shape {raw.shape}; give [environments, steps].")
        return self._scaling(raw.reshape((*raw.shape, 1, 1)[:2])).reshape(raw.shape)

    def update(
        self, observations: npt.ArrayLike, actions: npt.ArrayLike, next_observations: npt.ArrayLike
    ) -> float:
        """Observe `next_observations` and take one Adam step. Returns the loss before it."""
        batch, _ = self._batch(observations, actions, next_observations)
        self.bonus.observe(batch[2])
        return self._take_step(batch)

    def fit(
        self,
        observations: npt.ArrayLike,
        actions: npt.ArrayLike,
        next_observations: npt.ArrayLike,
        epochs: int = 1,
        batch_size: int = 256,
    ) -> list[float]:
        """Adam steps on shuffled minibatches, with nothing observed. Returns each step's loss."""
        check_range("batch_size", batch_size, 1)
        batch, _ = self._batch(observations, actions, next_observations)
        count = len(batch[0])
        return [
            self._take_step([x[rows] for x in batch])
            for _ in range(epochs if self._optimizer.variables else 0)
            for rows in np.array_split(self._rng.permutation(count), -(-count // batch_size))
        ]

    def _take_step(self, batch: Sequence[np.ndarray]) -> float:
        draws = self.bonus.draw(self._rng, (len(batch[0]), 1))
        loss = float(self._step(*doubled([*batch, draws])))
        if not np.isfinite(loss):
            raise RunError("the bonus's loss is no longer finite; restore it, and lower its lr")
        return loss

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write weights, statistics, memories, optimiser and generator to one file, atomically."""
        state = {"weights": weights.read(self._variables), "options": self._options}
        write_state(Path(path), {"bonus": state | self.get_state()})

    def restore(self, path: str | os.PathLike[str]) -> None:
        """Go on from what `save` wrote, for a bonus that was built in the same way."""
        state = read_state(Path(path), upgraded_bonus).get("bonus")
        if state is None:
            raise UserError(f"{path} holds no bonus; give a file that BonusTrainer.save wrote.")
        problem = weights.misfit(self._variables, state["weights"])
        saved = state["options"] or self._options  # Its release may not have noted any.
        for name in sorted({*saved, *self._options}):
            if (now := self._options.get(name)) != (value := saved.get(name)):
                problem = f"{name} was {value!r} but is now {now!r}"
        if problem:
            raise UserError(f"{path} holds another bonus ({problem}); build it as it was built.")
        weights.write(self._variables, state["weights"])
        self.set_state(state)

    def _score(self, *batch: tf.Tensor) -> tf.Tensor:
        return for_doubled_batches(self.bonus)(*batch)

    def _minimise(self, *batch: Any) -> tf.Tensor:
        loss, gradients = self._differentiate(*batch)
        if gradients:
            self._optimizer.apply(ranks().average(gradients))
        return loss

    def _differentiate(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor, draws: dict
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        bonus, variables = for_doubled_batches(self.bonus), self._optimizer.variables
        rollout = as_rollout(observation, action, next_observation)
        rollout = rollout.with_extras(bonus.prepare(rollout) | draws)
        with tf.GradientTape() as tape:
            loss = bonus.training_loss(rollout)
        gradients = (
            tape.gradient(loss, variables, unconnected_gradients="zero") if variables else []
        )
        return loss, list(map(tf.convert_to_tensor, gradients))

    def _batch(
        self, observations: npt.ArrayLike, actions: npt.ArrayLike, next_observations: npt.ArrayLike
    ) -> tuple[tuple[np.ndarray, ...], tuple[int, ...]]:
        observation_space, action_space = self.bonus.observation_space, self.bonus.action_space
        parts = [
            _flatten("observations", observations, observation_space),
            _flatten("actions", actions, action_space, action_dtype(action_space)),
            _flatten("next_observations", next_observations, observation_space),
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
