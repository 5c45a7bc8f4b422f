"""A model's variables, under names that are the same in every process and version of Keras."""

import collections
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

Variables = Mapping[str, keras.Variable]


def named_variables(layer: keras.Layer, name: str | None = None) -> dict[str, keras.Variable]:
    """Every variable by its path of layer names, such as `policy/trunk/c1/kernel`."""
    children = getattr(layer, "layers", ())
    nested = {id(variable) for child in children for variable in child.variables}
    named = dict(_by_name([each for each in layer.variables if id(each) not in nested]))
    for child_name, child in _by_name(children):
        named |= named_variables(child, child_name)
    return {f"{name or layer.name}/{path}": variable for path, variable in named.items()}


def trainable(variables: Variables) -> dict[str, tf.Variable]:
    """A variable that two models share comes once, under its first name."""
    unique: dict[int, tuple[str, tf.Variable]] = {}
    for name, variable in variables.items():
        if variable.trainable:
            unique.setdefault(id(variable), (name, variable.value))
    return dict(unique.values())


def read(variables: Variables) -> dict[str, np.ndarray]:
    return {name: np.asarray(variable.numpy()) for name, variable in variables.items()}


def misfit(variables: Variables, values: Mapping[str, np.ndarray]) -> str | None:
    """Why `values` are not those of `variables`, if they are not."""
    for name in sorted({*variables, *values}):
        saved = list(values[name].shape) if name in values else "absent"
        built = list(variables[name].shape) if name in variables else "absent"
        if saved != built:
            return f"{name} was saved as {saved} but is now {built}"
    return None


def write(variables: Variables, values: Mapping[str, np.ndarray]) -> None:
    for name, variable in variables.items():
        variable.assign(values[name])


def _by_name(parts: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    """Keras numbers unnamed parts across the whole process. This numbers them among siblings."""
    uses: collections.Counter[str] = collections.Counter()
    for part in parts:
        stem = re.sub(r"(_\d+)+$", "", part.name)
        yield f"{stem}_{uses[stem]}" if uses[stem] else stem, part
        uses[stem] += 1
