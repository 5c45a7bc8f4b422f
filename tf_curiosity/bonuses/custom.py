"""A bonus of the user's own, named as module:Class, and tried out before a run depends on it."""

import copy
import re
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus, as_rollout
from tf_curiosity.errors import UserError, place_of
from tf_curiosity.networks import weights
from tf_curiosity.spaces import Spaces
from tf_curiosity.user_code import import_named

_ROWS = 3


def build_custom_bonus(name: str, spaces: Spaces, seed: int) -> Bonus:
    bonus_class = _find(name)

    def build() -> Bonus:
        keras.utils.set_random_seed(seed)  # The class need not seed its own layers.
        bonus = bonus_class(spaces.observation_space, spaces.action_space)
        bonus.make_variables()
        return bonus

    try:
        _try_out(build, spaces)
    except Exception as error:
        # Keras wraps the cause in a report of many lines, in bold.
        text = re.sub(r"\x1b\[\d+m|Arguments received.*", "", str(error), flags=re.DOTALL)
        place = place_of(error, within=bonus_class.__module__)
        raise UserError(
            f"--bonus={name!r} fails with {type(error).__name__}{place}: "
            f"{' '.join(text.split())[:400].rstrip('.')}; mend the class."
        ) from error
    return build()


def check_variables(bonus: Bonus, compiled: tf.types.experimental.ConcreteFunction) -> None:
    """Keras does not know of a plain `tf.Variable`, so it would be neither trained nor saved."""
    known = {id(variable.value) for variable in bonus.variables}
    if any(id(variable) not in known for variable in compiled.variables):
        raise UserError("the bonus uses a plain tf.Variable; make it with self.add_weight.")


def _find(name: str) -> type[Bonus]:
    flag = f"--bonus={name!r}"
    module, _, class_name = name.partition(":")
    found = getattr(import_named(module, flag), class_name, None)
    if isinstance(found, type) and issubclass(found, Bonus):
        return found
    if module == "__main__":
        raise UserError(
            f"{flag} is at the top level of no script that runs now; in the run's flags.cfg, "
            "replace __main__ with a module that has the class."
        )
    raise UserError(
        f"{flag} names no subclass of tf_curiosity.Bonus; define one at its module's top level."
    )


def _try_out(build: Callable[[], Bonus], spaces: Spaces) -> None:
    """Do once, on instances that are thrown away, what training, resuming and exports will do."""
    bonus, restored = build(), build()
    specs = bonus.transition_specs()
    seen, taken = map(copy.deepcopy, (spaces.observation_space, spaces.action_space))
    seen.seed(0)
    taken.seed(0)
    batch = [
        tf.constant(np.array([space.sample() for _ in range(_ROWS)]), spec.dtype)
        for space, spec in zip((seen, taken, seen), specs, strict=True)
    ]
    bonus.observe(np.concatenate([batch[0], batch[2]]))
    weights.write(weights.named_variables(restored), weights.read(weights.named_variables(bonus)))
    if not np.array_equal(bonus(*batch), restored(*batch), equal_nan=True):
        raise ValueError("its rewards depend on state that is no Keras weight; use self.add_weight")

    draws = tf.nest.map_structure(tf.constant, bonus.draw(np.random.default_rng(0), (_ROWS, 1)))

    def use(*transitions: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
        rollout = as_rollout(*transitions)
        rollout = rollout.with_extras(bonus.prepare(rollout) | draws)
        return bonus(*transitions), [bonus.training_loss(rollout)]

    compiled = tf.function(use, autograph=False).get_concrete_function(*specs)
    check_variables(bonus, compiled)
    rewards, scalars = compiled(*batch)
    if rewards.shape != (_ROWS,):
        raise ValueError(f"`call` gives shape {rewards.shape} for {_ROWS} transitions")
    rollout = as_rollout(*batch)
    scalars += bonus.diagnostics(rollout.with_extras(bonus.prepare(rollout) | draws)).values()
    if any(scalar.shape.rank for scalar in scalars):
        raise ValueError("`training_loss` and `diagnostics` must give scalars")
