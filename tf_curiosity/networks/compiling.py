"""Compiling a function for one set of shapes."""

from collections.abc import Callable
from typing import Any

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
