"""Compiling a function for one set of shapes."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.networks.buffers import share, shareable_empty

Tensors = dict[str, tf.Tensor]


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
    function: Callable[[tf.Tensor], tf.Tensor],
    shape: tuple[int, ...],
    dtype: Any,
    jit_compile: bool,
) -> Callable[[np.ndarray], np.ndarray]:
    """From one array to another, with the least overhead.

    Making a tensor and binding it to an argument would take longer than a small network does.
    """
    argument = shareable_empty(shape, dtype)
    tensor = share(argument)
    compiled = tf.function(function, autograph=False, jit_compile=jit_compile)
    concrete = compiled.get_concrete_function(tensor)
    inputs = tensor, *concrete.captured_inputs

    def call(array: np.ndarray) -> np.ndarray:
        argument[...] = array
        return concrete.inference_fn.call_flat(*inputs)[0].numpy()

    return call


def inline_calls() -> contextlib.AbstractContextManager[None]:
    """Run compiled functions in the calling thread. Under XLA each is one op in any case."""
    if tf.config.get_visible_devices("GPU"):
        return contextlib.nullcontext()
    return tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR")
