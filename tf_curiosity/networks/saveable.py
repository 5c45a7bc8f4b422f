"""Models that `save` writes to a .keras file, and `keras.saving.load_model` builds again."""

import functools
import types
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

from tf_curiosity.networks.model import Model

# Keras stores functions by their names, and knows only its own.
_KERAS_ACTIVATIONS = {
    getattr(tf.nn, name): getattr(keras.activations, name)
    for name in dir(keras.activations)
    if not name.startswith("_") and hasattr(tf.nn, name)
}


class Saveable(Model):
    """Its config is the arguments that it was made with. Keras knows every subclass by name."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        keras.saving.register_keras_serializable(cls.__module__.partition(".")[0])(cls)

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        model = super().__new__(cls)
        # Not in a list or dict, where Keras would take layers among them for the model's own.
        vars(model)["_made_with"] = functools.partial(cls, *arguments, **keywords)
        return model

    def get_config(self) -> dict[str, Any]:
        made = self._made_with
        return {"arguments": _pack(list(made.args)), "keywords": _pack(made.keywords)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(*_unpack(config["arguments"]), **_unpack(config["keywords"]))


def _pack(value: Any) -> Any:
    if isinstance(value, dict):
        return {"dict": {key: _pack(each) for key, each in value.items()}}
    if isinstance(value, list | tuple):
        return {"list" if isinstance(value, list) else "tuple": list(map(_pack, value))}
    if isinstance(value, Box):
        return {"box": [value.low.tolist(), value.high.tolist(), value.dtype.name]}
    if isinstance(value, Discrete):
        return {"discrete": [int(value.n), int(value.start)]}
    if isinstance(value, np.random.Generator):  # It only seeds weights that loading replaces.
        return None
    if hasattr(value, "action_space") and not isinstance(value, keras.Layer):
        return {"spaces": _pack([value.observation_space, value.action_space])}
    if isinstance(value, types.FunctionType):
        value = _KERAS_ACTIVATIONS.get(value, value)
    return {"keras": keras.saving.serialize_keras_object(value)}


def _unpack(packed: Any) -> Any:
    match packed:
        case {"dict": items}:
            return {key: _unpack(each) for key, each in items.items()}
        case {"list": items}:
            return list(map(_unpack, items))
        case {"tuple": items}:
            return tuple(map(_unpack, items))
        case {"box": [low, high, dtype]}:
            return Box(np.array(low, dtype), np.array(high, dtype), dtype=dtype)
        case {"discrete": [size, start]}:
            return Discrete(size, start=start)
        case {"spaces": both}:
            seen, taken = _unpack(both)
            return types.SimpleNamespace(observation_space=seen, action_space=taken)
        case {"keras": config}:
            return keras.saving.deserialize_keras_object(config)
    return None
