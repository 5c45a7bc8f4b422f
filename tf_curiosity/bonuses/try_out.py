"""Trying a user's bonus out, before a run depends on it."""

import contextlib
import copy
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus, as_rollout
from tf_curiosity.bonuses.memory import Memories
from tf_curiosity.errors import UserError, place_of
from tf_curiosity.experience.rollout import Steps
from tf_curiosity.networks import weights
from tf_curiosity.process.machine import on_gpu_path

_ROWS = 3


@contextlib.contextmanager
def blamed_on(flag: str, module: str, culprit: str) -> Iterator[None]:
    """Whatever a user's code raises within this becomes one line."""
    try:
        yield
    except Exception as error:
        if isinstance(error, UserError) and str(error).startswith("--"):
            raise
        # Keras wraps the cause in a report of many lines, in bold.
        text = re.sub(r"\x1b\[\d+m|Arguments received.*", "", str(error), flags=re.DOTALL)
        raise UserError(
            f"{flag} fails with {type(error).__name__}{place_of(error, within=module)}: "
            f"{' '.join(text.split())[:400].rstrip('.')}; mend {culprit}."
        ) from error


def check_variables(bonus: Bonus, compiled: tf.types.experimental.ConcreteFunction) -> None:
    """Keras does not know of a plain `tf.Variable`, so it would be neither trained nor saved."""
    known = {id(variable.value) for variable in bonus.variables}
    if any(id(variable) not in known for variable in compiled.variables):
        raise UserError("the bonus uses a plain tf.Variable; make it with self.add_weight.")


def try_out(build: Callable[[], Bonus]) -> bool:
    """Do once, on instances that are thrown away, what training, resuming and exports will do.

    Gives whether it runs under XLA, where that is used.
    """
    bonus, restored = build(), build()
    batch = _random_transitions(bonus, _ROWS)
    bonus.observe(np.concatenate([batch[0], batch[2]]))
    _copy_weights(bonus, restored)
    both = (tf.nest.flatten(each(*batch)) for each in (bonus, restored))
    if not all(np.array_equal(x, y, equal_nan=True) for x, y in zip(*both, strict=True)):
        raise ValueError("its rewards depend on state that is no Keras weight; use self.add_weight")

    draws = tf.nest.map_structure(tf.constant, bonus.draw(np.random.default_rng(0), (_ROWS, 1)))

    def use(*given: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
        rollout = as_rollout(*given)
        rollout = rollout.with_extras(bonus.prepare(rollout) | draws)
        return bonus(*given), [bonus.training_loss(rollout)]

    compiled = tf.function(use, autograph=False).get_concrete_function(*bonus.transition_specs())
    check_variables(bonus, compiled)
    scores, scalars = compiled(*batch)
    for shape in (each.shape for each in tf.nest.flatten(scores)):
        if (shape[:1] if bonus.has_memory else shape) != (_ROWS,):
            raise ValueError(f"`call` gives shape {shape} for {_ROWS} transitions")
    rollout = as_rollout(*batch)
    scalars += bonus.diagnostics(rollout.with_extras(bonus.prepare(rollout) | draws)).values()
    if any(scalar.shape.rank for scalar in scalars):
        raise ValueError("`training_loss` and `diagnostics` must give scalars")
    _try_memory(bonus, restored, batch, scores)
    return not on_gpu_path() or _compiles(use, batch)


def _copy_weights(bonus: Bonus, restored: Bonus) -> None:
    weights.write(weights.named_variables(restored), weights.read(weights.named_variables(bonus)))


def _random_transitions(bonus: Bonus, count: int) -> list[tf.Tensor]:
    observations, actions = map(copy.deepcopy, (bonus.observation_space, bonus.action_space))
    observations.seed(0)
    actions.seed(0)
    return [
        tf.constant(np.array([space.sample() for _ in range(count)]), spec.dtype)
        for space, spec in zip(
            (observations, actions, observations), bonus.transition_specs(), strict=True
        )
    ]


def _try_memory(bonus: Bonus, restored: Bonus, batch: list[tf.Tensor], scores: tf.Tensor) -> None:
    """The same steps twice over, once with a checkpoint between."""
    *arrays, scored = tf.nest.map_structure(lambda each: each.numpy()[None], (*batch, scores))
    steps = Steps._make([*arrays, np.zeros((1, _ROWS), bool), ()])
    first, second = Memories(bonus), Memories(restored)
    first.rewards(steps, scored)
    second.set_state(first.get_state())
    _copy_weights(bonus, restored)
    rewards = first.rewards(steps, scored), second.rewards(steps, scored)
    if not np.array_equal(*rewards, equal_nan=True):
        raise ValueError("its rewards depend on state outside its memory")


def _compiles(function: Callable[..., Any], batch: list[tf.Tensor]) -> bool:
    try:
        tf.function(function, autograph=False, jit_compile=True)(*batch)
    except (tf.errors.OpError, ValueError):
        return False
    return True
