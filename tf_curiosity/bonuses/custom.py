"""A bonus of the user's own, named as module:Class."""

import keras

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.errors import UserError
from tf_curiosity.spaces import Spaces
from tf_curiosity.user_code import import_named


def build_custom_bonus(name: str, spaces: Spaces, seed: int) -> Bonus:
    flag = f"--bonus={name!r}"
    module, _, class_name = name.partition(":")
    found = getattr(import_named(module, flag), class_name, None)
    if not (isinstance(found, type) and issubclass(found, Bonus)):
        raise UserError(
            f"{flag} names no subclass of tf_curiosity.Bonus; define one at its module's top level."
        )
    keras.utils.set_random_seed(seed)  # The class need not seed its own layers.
    try:
        bonus = found(spaces.observation_space, spaces.action_space)
        bonus.make_variables()
    except Exception as error:
        # Keras wraps the cause in a report of many lines.
        reason = " ".join(str(error).replace("\x1b[1m", "").replace("\x1b[0m", "").split())
        raise UserError(
            f"{flag} raised {type(error).__name__} ({reason[:400]}); it must be built from the two "
            "spaces, and `call` must give one float32 for each transition."
        ) from error
    return bonus
