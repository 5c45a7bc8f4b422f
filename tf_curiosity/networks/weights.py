"""A model's variables, under names that do not depend on the version of Keras."""

from collections.abc import Mapping

import keras
import tensorflow as tf


def named_variables(layer: keras.Layer) -> dict[str, keras.Variable]:
    """Every variable by its path of layer names, such as `policy/trunk/c1/kernel`."""
    children = getattr(layer, "layers", ())
    nested = {id(variable) for child in children for variable in child.variables}
    named = {variable.name: variable for variable in layer.variables if id(variable) not in nested}
    for child in children:
        named |= named_variables(child)
    if len(named) != len(layer.variables):
        raise ValueError(f"The layers and variables of {layer.name} need distinct names.")
    return {f"{layer.name}/{name}": variable for name, variable in named.items()}


def trainable(variables: Mapping[str, keras.Variable]) -> dict[str, tf.Variable]:
    return {name: variable.value for name, variable in variables.items() if variable.trainable}
