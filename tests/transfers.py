"""Prints what crosses in an iteration between the host and a second logical device, as JSON.

Usage: python -m tests.transfers ALGO FLAGS_AS_JSON. The devices must be set before any use.
"""

import collections
import json
import os
import sys

import numpy as np
import pytest

from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.config.flags import Flags, from_keywords
from tf_curiosity.process.machine import import_tensorflow, start_tensorflow

tf = import_tensorflow()
HOST, DEVICE = "CPU:0", "CPU:1"


class Transfers:
    """Bytes each way, by dtype. A wait is the first read since the device was given work."""

    def __init__(self, monkeypatch):
        from tensorflow.python.framework import constant_op, op_callbacks, ops

        self.counts, self.ops, self._is_busy = collections.Counter(), set(), False
        convert, read, as_array = (
            constant_op.convert_to_eager_tensor,
            ops.EagerTensor.numpy,
            np.asarray,
        )

        def converted(value, *rest):
            tensor = convert(value, *rest)
            if not tf.is_tensor(value) and tensor.backing_device.endswith(DEVICE):
                self._add("sent", tensor)
            return tensor

        def counting(function):
            def counted(value, *rest, **keywords):
                if isinstance(value, ops.EagerTensor) and value.backing_device.endswith(DEVICE):
                    self._add("read", value)
                    self.counts["waits"] += self._is_busy
                    self._is_busy = False
                return function(value, *rest, **keywords)

            return counted

        monkeypatch.setattr(constant_op, "convert_to_eager_tensor", converted)
        monkeypatch.setattr(ops.EagerTensor, "numpy", counting(read))
        monkeypatch.setattr(np, "asarray", counting(as_array))
        op_callbacks.add_op_callback(self._ran)

    def _ran(self, op_type, inputs, attrs, outputs, op_name=None, graph=None):
        op_type = tf.compat.as_str(op_type)
        if graph is not None or op_type == "_EagerConst":
            return
        self._is_busy = True
        for tensor in filter(tf.is_tensor, tf.nest.flatten(inputs)):
            if tensor.dtype == tf.uint8 and not op_type.startswith("__inference"):
                self.ops.add(op_type)
            if tensor.dtype != tf.resource and tensor.backing_device.endswith(HOST):
                self._add("sent", tensor)

    def _add(self, direction, tensor):
        kind = "pictures" if tensor.dtype == tf.uint8 else "numbers"
        self.counts[f"{kind} {direction}"] += tensor.shape.num_elements() * tensor.dtype.size


def main(algorithm, flags):
    os.environ["TF_CURIOSITY_GPU_PATH"] = "1"
    cpu, *_ = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    start_tensorflow("cpu")
    settings = Flags(ALGORITHMS[algorithm].settings_class).parse(from_keywords(json.loads(flags)))
    assembly = ALGORITHMS[algorithm].assembly()
    with tf.device(DEVICE), pytest.MonkeyPatch.context() as monkeypatch:
        agent = assembly.build_agent(settings, settings.environment().spaces())
        with assembly.open_loop(settings, agent) as loop:
            list(loop.warm_up())
            loop.iterate()  # This traces.
            transfers = Transfers(monkeypatch)
            episodes = loop.iterate().episodes
    print(json.dumps({**transfers.counts, "ends": len(episodes), "ops": sorted(transfers.ops)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
