"""What a checkpoint can hold, and how a part hands it over."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

# Nested dicts and lists of NumPy arrays and of whatever JSON holds. Nothing else: no pickle.
State = dict[str, Any]


class Stateful(Protocol):
    """A part that continues exactly from what it saved."""

    def get_state(self) -> State: ...

    def set_state(self, state: State) -> None: ...


class Checkpointed:
    """Its state is the attributes that `checkpointed` names, each without its leading underscore.

    An attribute may be plain data, a generator, a variable, a stateful part, or a list or dict of
    such. Plain data is replaced on restoring, and all else is restored in place, in this order.
    """

    checkpointed: Sequence[str] = ()

    def get_state(self) -> State:
        return {name.lstrip("_"): state_of(getattr(self, name)) for name in self.checkpointed}

    def set_state(self, state: State) -> None:
        for name in self.checkpointed:
            setattr(self, name, restore(getattr(self, name), state[name.lstrip("_")]))


def state_of(value: Any) -> Any:
    if not _has_parts(value):
        return value
    if isinstance(value, dict):
        return {key: state_of(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(state_of, value))
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    return value.get_state() if hasattr(value, "get_state") else value.numpy()


def restore(value: Any, state: Any) -> Any:
    """Gives `value`, set to what `state_of` gave, or for plain data that itself."""
    if not _has_parts(value):
        return state
    if isinstance(value, dict):
        for key, each in value.items():
            restore(each, state[key])
    elif isinstance(value, list | tuple):
        for each, its_state in zip(value, state, strict=True):
            restore(each, its_state)
    elif isinstance(value, np.random.Generator):
        value.bit_generator.state = state
    else:
        (value.set_state if hasattr(value, "set_state") else value.assign)(state)
    return value


def _has_parts(value: Any) -> bool:
    """A list or dict holds either parts alone or plain data alone."""
    if isinstance(value, dict | list | tuple):
        return _has_parts(next(iter(value.values() if isinstance(value, dict) else value), None))
    is_variable = hasattr(value, "assign")
    return is_variable or isinstance(value, np.random.Generator) or hasattr(value, "get_state")
