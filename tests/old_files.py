"""Writes model files as the originals' libraries do, with none of those libraries."""

import collections
import io
import json
import pickle
import sys
import types
import unittest.mock
from pathlib import Path

import joblib
import numpy as np
import tensorflow as tf

from tests.parity import formula

CASES = Path(__file__).parent / "parity" / "cases"


def variables_of(case):
    """Under the names and shapes that the original has in a reference case."""
    shapes = json.loads((CASES / f"{case}.json").read_text())["variables"]
    return {name: formula.weight(case, name, tuple(shape)) for name, shape in shapes.items()}


def adam_slots(variables, steps, scope="", slot="Adam"):
    rng = np.random.default_rng(0)
    powers = {
        f"{scope}beta{n}_power": np.float32(b) ** (steps + 1) for n, b in [(1, 0.9), (2, 0.999)]
    }
    return powers | {
        f"{scope}{name}/{slot}{suffix}": rng.random(array.shape, np.float32) / 100
        for name, array in variables.items()
        for suffix in ("", "_1")
    }


def write_checkpoint(path, arrays):
    """With the kernel that `tf.train.Saver` runs."""
    path.parent.mkdir(exist_ok=True)
    tensors = [tf.constant(array) for array in arrays.values()]
    tf.raw_ops.SaveV2(
        prefix=str(path),
        tensor_names=list(arrays),
        shape_and_slices=[""] * len(arrays),
        tensors=tensors,
    )
    return path


def write_joblib(path, arrays):
    joblib.dump({f"{name}:0": array for name, array in arrays.items()}, path)
    return path


def write_npz(path, arrays):
    with path.open("wb") as file:
        np.savez(file, **arrays)
    return path


class _Library(types.ModuleType):
    """Has any class that is asked for, so that pickle can name it."""

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        setattr(self, name, type(name, (), {"__module__": self.__name__}))
        return getattr(self, name)


library = _Library("old_library")


def thing(kind, **attributes):
    own = getattr(library, kind)()
    vars(own).update(attributes)
    return own


def pickled(value, protocol=3, persistent_id=lambda value: None):
    pickler_class = type(
        "Pickler", (pickle.Pickler,), {"persistent_id": staticmethod(persistent_id)}
    )
    with unittest.mock.patch.dict(sys.modules, old_library=library):
        pickler_class(file := io.BytesIO(), protocol).dump(value)
    return file.getvalue()


class Call:
    """Pickles as a call."""

    def __init__(self, function, *arguments, state=None):
        self._reduced = function, arguments, state

    def __reduce__(self):
        return self._reduced


def write_torch(path, arrays, oldest=False):
    """A whole model. Each tensor is a transposed view, past the start of its storage."""
    storages, identifiers = {}, {}

    def tensor(array):
        key, array = str(len(storages)), np.atleast_1d(array)
        storages[key] = np.concatenate([np.zeros(2, array.dtype), array.ravel("F")])
        kind = library.DoubleStorage if array.dtype == np.float64 else library.FloatStorage
        identifiers[id(storages[key])] = "storage", kind, key, "cpu", array.size + 2, None
        strides = tuple(int(n) for n in np.cumprod([1, *array.shape[:-1]]))
        rebuild = library._rebuild_tensor if oldest else library._rebuild_tensor_v2
        return Call(rebuild, storages[key], 2, array.shape, strides, *[False] * (not oldest))

    def module():
        ordered = collections.OrderedDict
        return thing("Module", _parameters=ordered(absent=None), _modules=ordered())

    model = module()
    for name, array in arrays.items():
        *parents, last = name.split(".")
        if name.partition(".")[0].endswith("_filter"):
            setattr(vars(model).setdefault(parents[0], thing("ObsNorm")), last, tensor(array))
            continue
        owner = model
        for parent in parents:
            owner = owner._modules.setdefault(parent, module())
        owner._parameters[last] = (
            Call(library.Parameter, state=(tensor(array), None, None, True, False))
            if oldest
            else Call(library._rebuild_parameter, tensor(array), True)
        )
    heading = 0x1950A86A20F9469CFC6C, 1001, {"little_endian": True}
    parts = [
        pickled(part, 2, lambda x: identifiers.get(id(x)))
        for part in (*heading, model, [*storages])
    ]
    parts += [np.int64(data.size).tobytes() + data.tobytes() for data in storages.values()]
    path.write_bytes(b"".join(parts))
    return path
