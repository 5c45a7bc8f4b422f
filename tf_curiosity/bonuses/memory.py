"""An episodic bonus's memory of each environment, which is read and written in time order."""

import collections
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.errors import RunError, UserError, place_of
from tf_curiosity.experience.rollout import Steps
from tf_curiosity.state import State

_COLLECTIONS = {each.__name__: each for each in (list, tuple, set, frozenset)}
_TABLES = {each.__name__: each for each in (dict, collections.Counter)}
_FACTORIES = {each.__name__: each for each in (int, float, list, set, dict)}


class Memories:
    def __init__(self, bonus: Bonus) -> None:
        self._bonus = bonus
        self._of_env: dict[int, Any] = {}

    def rewards(self, steps: Steps, scores: Any) -> np.ndarray:
        """The raw rewards [E, T], from what `call` gave for each step, as arrays [E, T, ...]."""
        if not self._bonus.is_episodic:
            return scores
        rewards = np.empty(steps.starts.shape, np.float32)
        try:
            for at in np.ndindex(rewards.shape):
                before, action, after = (x[at].copy() for x in steps[:3])  # A memory may keep them.
                if steps.starts[at] or at[0] not in self._of_env:
                    self._of_env[at[0]] = self._bonus.start_episode(before)
                score = tf.nest.map_structure(lambda each, at=at: each[at], scores)
                memory = self._of_env[at[0]]
                reward = self._bonus.episodic_reward(memory, before, action, after, score)
                if reward is None:
                    raise TypeError("`episodic_reward` returns nothing")
                rewards[at] = reward
        except Exception as error:
            raise RunError(f"the bonus raised {error!r}{place_of(error)}") from error
        return rewards

    def get_state(self) -> State:
        return {"memories": _pack(self._of_env)}

    def set_state(self, state: State) -> None:
        self._of_env = _unpack(state["memories"])


def _pack(value: Any) -> Any:
    """As a checkpoint can hold it, with no pickle. Each value is a kind and its contents."""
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
        return [kind, list(map(_pack, value))]
    if type(value) is collections.deque:
        return [kind, list(map(_pack, value)), value.maxlen]
    if type(value) in _TABLES.values():
        return [kind, [[_pack(key), _pack(each)] for key, each in value.items()]]
    if type(value) is collections.defaultdict and value.default_factory in _FACTORIES.values():
        return [kind, _pack(dict(value)), getattr(value.default_factory, "__name__", "")]
    raise UserError(
        f"a bonus's memory holds a {kind}, which no checkpoint can; build it from NumPy arrays, "
        "numbers, text, bytes, and Python's own collections."
    )


def _unpack(packed: Any) -> Any:
    match packed:
        case ["array", array]:
            return array.copy()
        case ["number", dtype, number]:
            return np.dtype(dtype).type(number)
        case ["bytes", digits]:
            return bytes.fromhex(digits)
        case ["deque", items, length]:
            return collections.deque(map(_unpack, items), length)
        case ["defaultdict", table, factory]:
            return collections.defaultdict(_FACTORIES[factory], _unpack(table))
        case [kind, pairs] if kind in _TABLES:
            return _TABLES[kind]({_unpack(key): _unpack(each) for key, each in pairs})
        case [kind, items]:
            return _COLLECTIONS[kind](map(_unpack, items))
    return packed
