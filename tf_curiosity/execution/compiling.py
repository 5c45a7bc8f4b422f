"""Compiling a function for one set of shapes."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.execution.buffers import share, shareable_empty
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.process.machine import on_gpu_path
from tf_curiosity.process.ranks import ranks


def compile_once(
    function: Callable[..., Any], any_rows: bool = False, jit_compile: bool | None = None
) -> Callable[..., Any]:
    """Trace at the first call. Other shapes later are an error, never a silent second trace.

    With `any_rows`, the first axis of each argument is free.
    """
    concrete, inline = None, inlining(jit_compile)

    def spec(x: tf.Tensor) -> tf.TensorSpec:
        shape = (None, *x.shape[1:]) if any_rows and x.shape.rank else x.shape
        return tf.TensorSpec(shape, x.dtype)

    def call(*arguments: Any) -> Any:
        nonlocal concrete
        arguments = tf.nest.map_structure(tf.convert_to_tensor, arguments)
        if concrete is None:
            specs = tf.nest.map_structure(spec, arguments)
            compiled = tf.function(function, autograph=False, jit_compile=jit_compile)
            concrete = compiled.get_concrete_function(*specs)
        with inline():
            return concrete(*arguments)

    return call


def suits_xla(observations: ObservationFormat) -> bool:
    """On a CPU, oneDNN's convolutions are far faster than XLA's."""
    return on_gpu_path() or not observations.is_picture


def xla_on_gpu(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a part of a graph that on a CPU runs in slices, or on some of its rows."""
    return tf.function(function, autograph=False, jit_compile=True) if on_gpu_path() else function


def take_rows(batch: Any, rows: tf.Tensor) -> Any:
    """Of each tensor in a nest. Only XLA gathers bytes on a GPU; TensorFlow would on the host."""

    def gather(batch: Any, rows: tf.Tensor) -> Any:
        return tf.nest.map_structure(lambda tensor: tf.gather(tensor, rows), batch)

    return xla_on_gpu(gather)(batch, rows)


def compile_for_arrays(function: Callable[..., Any], jit_compile: bool) -> Callable[..., Any]:
    """From arrays to an array, or to a list of them if it gives several, with the least overhead.

    Making a tensor and binding it to an argument would take longer than a small network does.
    The first call fixes the shapes. On a GPU, an argument may be a tensor that is there already.
    """
    buffers: list[np.ndarray] = []
    inputs: list[tf.Tensor] = []
    concrete, copies, inline = None, on_gpu_path(), inlining(jit_compile)

    def call(*arrays: Any) -> Any:
        nonlocal concrete
        if copies:  # A GPU keeps its first copy of a tensor, and would see no later change.
            inputs[: len(arrays)] = map(tf.convert_to_tensor, arrays)
        else:
            if concrete is None:
                buffers.extend(shareable_empty(each.shape, each.dtype) for each in arrays)
                inputs.extend(share(each) if each.size else tf.constant(each) for each in buffers)
            for buffer, array in zip(buffers, arrays, strict=True):
                buffer[...] = array
        if concrete is None:
            compiled = tf.function(function, autograph=False, jit_compile=jit_compile)
            concrete = compiled.get_concrete_function(*inputs)
            inputs.extend(concrete.captured_inputs)
        with inline():
            outputs = [tensor.numpy() for tensor in concrete.inference_fn.call_flat(*inputs) or ()]
        return outputs[0] if len(outputs) == 1 else outputs

    return call


def inlining(wanted: bool | None = True) -> Callable[[], contextlib.AbstractContextManager[None]]:
    """Gives contexts in which compiled functions run in the calling thread, which is quicker.

    That suits XLA's single op, or small ones. Branches may fail in it, so keep users' code out.
    """
    if not wanted or on_gpu_path() or ranks().count > 1:  # Their ops wait for other devices.
        return contextlib.nullcontext
    return functools.partial(tf.experimental.function_executor_type, "SINGLE_THREADED_EXECUTOR")
