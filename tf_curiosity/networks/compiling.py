"""Compiling a function for one set of shapes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf


def compile_once(function: Callable[..., Any]) -> Callable[..., Any]:
    """Trace at the first call. Other shapes later are an error, never a silent second trace."""
    concrete = None

    def call(*arguments: Any) -> Any:
        nonlocal concrete
        arguments = tf.nest.map_structure(tf.convert_to_tensor, arguments)
        if concrete is None:
            concrete = tf.function(function, autograph=False).get_concrete_function(*arguments)
        return concrete(*arguments)

    return call


def compile_for_arrays(
    function: Callable[[tf.Tensor], tf.Tensor], jit_compile: bool
) -> Callable[[np.ndarray], np.ndarray]:
    """The same from one array to another, with the least overhead: a small network costs less."""
    concrete = None

    def call(array: np.ndarray) -> np.ndarray:
        nonlocal concrete
        tensor = tf.constant(array)
        if concrete is None:
            compiled = tf.function(function, autograph=False, jit_compile=jit_compile)
            concrete = compiled.get_concrete_function(tensor)
        return concrete(tensor).numpy()

    return call
