"""Signatures that take the entries of an observation by name, and join them as training did."""

import math

import numpy as np
import tensorflow as tf

from tf_curiosity.envs.observation_map import ObservationMap
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.training.agent import Endpoint


def on_entries(endpoint: Endpoint, entries: ObservationMap) -> Endpoint:
    """Where the agent sees a stack of frames, the older ones are the signature's `state`."""
    specs = dict(endpoint.inputs)
    seen, frames = specs.pop("observation"), ObservationFormat(entries.space)
    prefixes = ["", "next_"] if specs.pop("next_observation", None) else [""]
    for prefix in prefixes:
        specs |= {
            prefix + entry.name: tf.TensorSpec((None, *entry.space.shape), entry.space.dtype)
            for entry in entries.entries
        }
    is_arranged = seen.shape[1:] != entries.space.shape
    depth = frames.shape[-1]
    older_shape = *frames.shape[:-1], seen.shape[-1] - depth if is_arranged else 0
    if older_shape[-1]:
        specs |= {
            "state": tf.TensorSpec((None, math.prod(older_shape))),
            "new": tf.TensorSpec((None,)),
        }

    def call(inputs: Tensors) -> Tensors:
        arrays = [_joined(entries, inputs, prefix) for prefix in prefixes]
        arrays = [tf.cast(frames.arrange(x) if is_arranged else x, seen.dtype) for x in arrays]
        state = {}
        if older_shape[-1]:
            older = tf.reshape(inputs["state"] * (1 - inputs["new"][:, None]), (-1, *older_shape))
            for place, frame in enumerate(arrays):
                arrays[place] = tf.concat([tf.cast(older, seen.dtype), frame], axis=-1)
                older = arrays[place][..., depth:]
            state["state"] = tf.reshape(tf.cast(older, tf.float32), (-1, math.prod(older_shape)))
        observations = zip(("observation", "next_observation"), arrays, strict=False)
        outputs = endpoint.function(
            {k: inputs.get(k) for k in endpoint.inputs} | dict(observations)
        )
        return outputs | (state if "action" in outputs else {})

    return Endpoint(call, specs)


def _joined(entries: ObservationMap, inputs: Tensors, prefix: str) -> tf.Tensor:
    """What the map gives, for a batch."""
    arrays = [inputs[prefix + entry.name] for entry in entries.entries]
    if (recipe := entries.recipe) is None:
        return arrays[0]
    rows = [tf.reshape(tf.cast(x, tf.float32), (-1, math.prod(x.shape[1:]))) for x in arrays]
    shown = tf.gather(tf.concat(rows, axis=1), recipe.source, axis=1)
    shown = tf.where(np.isnan(recipe.code), shown, tf.cast(shown == recipe.code, tf.float32))
    return tf.cast(shown * recipe.factor + recipe.shift, entries.space.dtype)
