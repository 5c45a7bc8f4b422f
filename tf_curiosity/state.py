"""What a checkpoint can hold, and how a part hands it over."""

import collections
import contextlib
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

# Nested dicts and lists of NumPy arrays and of whatever JSON holds. Nothing else: no pickle.
State = dict[str, Any]

_COLLECTIONS = {each.__name__: each for each in (list, tuple, set, frozenset)}
_TABLES = {each.__name__: each for each in (dict, collections.Counter)}
_FACTORIES = {each.__name__: each for each in (int, float, list, set, dict)}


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
        with contextlib.ExitStack() as in_turn:  # If one environment fails, the rest still restore.
            for each, its_state in reversed(list(zip(value, state, strict=True))):
                in_turn.callback(restore, each, its_state)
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


def pack(value: Any) -> Any:
    """A user's data as a checkpoint can hold it. Each value is a kind and its contents."""
    kind = type(value).__name__
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray) and value.dtype != object:
        return ["array", value.copy()]
    if isinstance(value, np.number | np.bool_):
        return ["number", value.dtype.name, value.item()]
    if type(value) is bytes:
        return [kind, value.hex()]
    if type(value) in _COLLECTIONS.values():
        return [kind, list(map(pack, value))]
    if type(value) is collections.deque:
        return [kind, list(map(pack, value)), value.maxlen]
    if type(value) in _TABLES.values():
        return [kind, [[pack(key), pack(each)] for key, each in value.items()]]
    if type(value) is collections.defaultdict and value.default_factory in _FACTORIES.values():
        return [kind, pack(dict(value)), getattr(value.default_factory, "__name__", "")]
    raise TypeError(
        f"holds a {kind}, which no checkpoint can; build it from NumPy arrays, "
        "numbers, text, bytes, and Python's own collections"
    )


def unpack(packed: Any) -> Any:
    match packed:
        case ["array", array]:
            return array.copy()
        case ["number", dtype, number]:
            return np.dtype(dtype).type(number)
        case ["bytes", digits]:
            return bytes.fromhex(digits)
        case ["deque", items, length]:
            return collections.deque(map(unpack, items), length)
        case ["defaultdict", table, factory]:
            return collections.defaultdict(_FACTORIES[factory], unpack(table))
        case [kind, pairs] if kind in _TABLES:
            return _TABLES[kind]({unpack(key): unpack(each) for key, each in pairs})
        case [kind, items]:
            return _COLLECTIONS[kind](map(unpack, items))
    return packed
