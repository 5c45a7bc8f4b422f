"""Writes model files as the originals' libraries do, with none of those libraries."""

import collections
import io
import json
import pickle
import sys
import types
import unittest.mock
import zipfile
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


# How each release of PyTorch pickles a tensor, and a parameter around it.
TORCH_FORMS = {
    "0.1": (
        lambda *view: Call(library.FloatTensor, state=view),
        lambda data: Call(library.Parameter, state=(data, None, None, True, False)),
    ),
    "0.2": (
        lambda *view: Call(library._rebuild_tensor, *view),
        lambda data: Call(library.Parameter, data, state=(True, False, None)),
    ),
    "0.4": (
        lambda *view: Call(library._rebuild_tensor_v2, *view, False, None),
        lambda data: Call(library.Parameter, data, True),
    ),
    "1.0": (
        lambda *view: Call(library._rebuild_tensor_v2, *view, False, {}),
        lambda data: Call(library._rebuild_parameter, data, True, {}),
    ),
    "2.0": (
        lambda *view: Call(library._rebuild_tensor_v2, *view, False, {}),
        lambda data: Call(library._rebuild_parameter_with_state, data, True, {}, {"mark": 1}),
    ),
}
_STORAGES = {"f2": "Half", "f4": "Float", "f8": "Double", "u2": "BFloat16", "i1": "QInt8"}


def write_torch(path, arrays, form="1.0", whole=True, around=lambda model: model, between=None):
    """A model or its `state_dict`. Each tensor is a transposed view, past its storage's start.

    `between` names the classes of the layers that have no variables, by their places.
    """
    storages, identifiers, zipped = {}, {}, form == "2.0"
    as_tensor, as_parameter = TORCH_FORMS[form]

    def tensor(array):
        key, array = str(len(storages)), np.atleast_1d(array)
        storages[key] = np.concatenate([np.zeros(2, array.dtype), array.ravel("F")])
        kind = getattr(library, f"{_STORAGES[array.dtype.str[1:]]}Storage")
        identifier = "storage", kind, key, "cuda:0", array.size + 2, None
        identifiers[id(storages[key])] = identifier[:5] if zipped else identifier
        strides = tuple(int(n) for n in np.cumprod([1, *array.shape[:-1]]))
        return as_tensor(storages[key], 2, array.shape, strides)

    def module(kind="Module"):
        ordered = collections.OrderedDict
        return thing(kind, _parameters=ordered(), _modules=ordered())

    def owner_of(name):
        owner = model
        for parent in name.split(".")[:-1]:
            owner = owner._modules.setdefault(parent, module())
        return owner

    model = module() if whole else collections.OrderedDict()
    for name, array in arrays.items():
        parent, _, last = name.rpartition(".")
        if not whole:
            model[name] = tensor(array)
        elif parent.endswith("_filter"):
            own = vars(owner_of(parent)).setdefault(parent.rpartition(".")[2], thing("ObsNorm"))
            setattr(own, last, tensor(array))
        else:
            owner_of(name)._parameters |= {last: as_parameter(tensor(array)), "absent": None}
    for name, kind in (between or {}).items():
        owner_of(name)._modules[name.rpartition(".")[2]] = module(kind)

    contents = pickled(around(model), 2, lambda x: identifiers.get(id(x)))
    if zipped:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("archive/data.pkl", contents)
            for key, data in storages.items():
                archive.writestr(f"archive/data/{key}", data.tobytes())
        return path
    heading = 0x1950A86A20F9469CFC6C, 1001, {"little_endian": True}
    parts = [*(pickled(part, 2) for part in heading), contents, pickled([*storages], 2)]
    parts += [np.int64(data.size).tobytes() + data.tobytes() for data in storages.values()]
    path.write_bytes(b"".join(parts))
    return path
