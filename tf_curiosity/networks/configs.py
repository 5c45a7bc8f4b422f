"""A model's arguments as JSON, and back."""

import types
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Layers

# Keras stores functions by their names, and knows only its own.
_KERAS_ACTIVATIONS = {
    getattr(tf.nn, name): getattr(keras.activations, name)
    for name in dir(keras.activations)
    if not name.startswith("_") and hasattr(tf.nn, name)
}


def pack(value: Any) -> Any:
    if isinstance(value, dict):
        return {"dict": {key: pack(each) for key, each in value.items()}}
    if isinstance(value, list | tuple):
        return {"list" if isinstance(value, list) else "tuple": list(map(pack, value))}
    if isinstance(value, Box):
        return {"box": [value.low.tolist(), value.high.tolist(), value.dtype.name]}
    if isinstance(value, Discrete):
        return {"discrete": [int(value.n), int(value.start)]}
    if isinstance(value, MultiDiscrete):
        return {"multi_discrete": value.nvec.tolist()}
    if isinstance(value, MultiBinary):
        return {"multi_binary": value.shape[0]}
    if isinstance(value, ObservationFormat):
        return {"observations": pack(value.space)}
    if isinstance(value, Layers):
        return {"layers": pack(value.kernel)}
    if isinstance(value, np.random.Generator):  # It only seeds weights that loading replaces.
        return None
    if hasattr(value, "action_space") and not isinstance(value, keras.Layer):
        return {"spaces": pack([value.observation_space, value.action_space])}
    if isinstance(value, types.FunctionType):
        value = _KERAS_ACTIVATIONS.get(value, value)
    return {"keras": keras.saving.serialize_keras_object(value)}


def unpack(packed: Any) -> Any:
    match packed:
        case {"dict": items}:
            return {key: unpack(each) for key, each in items.items()}
        case {"list": items}:
            return list(map(unpack, items))
        case {"tuple": items}:
            return tuple(map(unpack, items))
        case {"box": [low, high, dtype]}:
            return Box(np.array(low, dtype), np.array(high, dtype), dtype=dtype)
        case {"discrete": [size, start]}:
            return Discrete(size, start=start)
        case {"multi_discrete": sizes}:
            return MultiDiscrete(sizes)
        case {"multi_binary": size}:
            return MultiBinary(size)
        case {"spaces": both}:
            observations, actions = unpack(both)
            return types.SimpleNamespace(observation_space=observations, action_space=actions)
        case {"observations": space}:
            return ObservationFormat(unpack(space))
        case {"layers": kernel}:
            return Layers(None, unpack(kernel))
        case {"keras": config}:
            return keras.saving.deserialize_keras_object(config)
    return None
