"""Looking into the functions that TensorFlow is asked to run."""

import functools

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.eager.polymorphic_function import atomic_function, concrete_function
from tensorflow.python.framework import kernels

_LOOP_OPS = "Enter", "Merge", "Switch", "NextIteration", "Exit"  # what a While is turned into
# With --deterministic, TensorFlow or XLA refuses these on a GPU.
_NOT_DETERMINISTIC = {
    *("MaxPoolGrad", "MaxPoolGradV2", "MaxPool3DGrad", "MaxPoolGradWithArgmax"),
    *("Bincount", "DenseBincount", "ResizeNearestNeighborGrad", "Svd", "Timestamp"),
    *("RandomUniform", "RandomUniformInt", "RandomStandardNormal", "RandomShuffle", "Multinomial"),
}


class Calls:
    """Notes each function that Python calls. When `dry`, it compiles them and runs none."""

    def __init__(self, monkeypatch):
        self.dry = False
        self.ops = []  # (node, the device type whose kernels it needs)
        self._seen, self._traced = set(), {}
        call, trace = (
            atomic_function.AtomicFunction.call_flat,
            concrete_function.ConcreteFunction.__init__,
        )

        def called(function, *inputs):
            if tf.executing_eagerly():
                self._visit(function.name.decode(), "GPU", inputs)
                if self.dry:
                    return list(map(_made_up, function.function_type.flat_outputs))
            return call(function, *inputs)

        def traced(function, *arguments, **keywords):
            trace(function, *arguments, **keywords)
            self._traced[function.name.decode()] = function

        monkeypatch.setattr(atomic_function.AtomicFunction, "call_flat", called)
        monkeypatch.setattr(concrete_function.ConcreteFunction, "__init__", traced)

    def op_types(self):
        return {node.op for node, _ in self.ops}

    def misfits(self):
        """The ops that a GPU would leave to the host or refuse, with their types."""
        return {
            (node.op, *sorted({tf.as_dtype(each).name for each in _types(node)}))
            for node, device in self.ops
            if "PyFunc" in node.op
            or node.op in _NOT_DETERMINISTIC
            or not ("CPU" in node.device or has_kernel(node, device) or _is_on_shapes(node))
        }

    def _visit(self, name, device, inputs=None):
        if (name, device) in self._seen:
            return
        self._seen.add((name, device))
        definition = context.get_function_def(name)
        if device == "GPU" and definition.attr["_XlaMustCompile"].b:
            device = "XLA_GPU_JIT"
            if self.dry:
                self._compile(name, inputs)
        for node in definition.node_def:
            callees = [each.func.name for each in node.attr.values() if each.func.name]
            for callee in callees:
                self._visit(callee, device)
            if not callees:
                self.ops.append((node, device))
            elif "While" in node.op and device == "GPU":
                self.ops += [
                    (tf.compat.v1.NodeDef(op=op, attr={"T": {"type": dtype}}), device)
                    for op in _LOOP_OPS
                    for dtype in node.attr["T"].list.type
                ]

    def _compile(self, name, inputs):
        if inputs is None:  # It is a part of another function.
            if (concrete := self._traced.get(name)) is None:
                return  # A module's own function, which an earlier test compiled for these shapes.
            captured = len(concrete.captured_inputs)
            own = concrete.inputs[: len(concrete.inputs) - captured]
            if not all(each.shape.is_fully_defined() for each in own):
                return  # Its sizes follow the data, so the preset does not decide them.
            inputs = [*map(_made_up, own), *concrete.captured_inputs]
        context.context().get_compiler_ir(
            device_name=tf.zeros(()).device,
            platform_name=None,
            function_name=name,
            flat_args=list(inputs),
            captured_inputs=[],
            stage="optimized_hlo",
        )


def _made_up(spec):
    shape = [1 if size is None else size for size in spec.shape]
    if spec.dtype.is_floating:
        return tf.constant(np.random.default_rng(0).random(shape, np.float32), spec.dtype)
    return tf.ones(shape, spec.dtype)


def _types(node):
    return [each.type for each in node.attr.values() if each.type]


def _is_on_shapes(node):
    """TensorFlow keeps int32 on the host by design."""
    return set(_types(node)) == {tf.int32.as_datatype_enum}


@functools.cache
def _kernels(op_type, device):
    devices = (device, "DEFAULT") if device == "GPU" else (device,)
    registered = kernels.get_registered_kernels_for_op(op_type).kernel
    return [kernel for kernel in registered if kernel.device_type in devices]


def has_kernel(node, device):
    def allows(constraint):
        attribute = node.attr[constraint.name]
        types = attribute.list.type or [attribute.type]
        return set(types) <= set(constraint.allowed_values.list.type)

    return any(all(map(allows, kernel.constraint)) for kernel in _kernels(node.op, device))
