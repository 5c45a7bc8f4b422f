"""A `.pt` file of PyTorch before 1.6: five pickles, and then the elements of each storage."""

import math
from pathlib import Path
from typing import IO, Any

import numpy as np

from tf_curiosity.legacy.pickles import Inert, Unpickler, attributes
from tf_curiosity.legacy.saved import Saved

MAGIC = 0x1950A86A20F9469CFC6C

_DTYPES = {"FloatStorage": "f4", "DoubleStorage": "f8", "LongStorage": "i8", "ByteStorage": "u1"}
_FILTER_SUMS = "count", "sum", "sum_sqr"  # Its mean and std follow from these.
_MAX_MODULES = 1000


class _ModelUnpickler(Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.storage_types: dict[str, str] = {}

    def persistent_load(self, identifier: Any) -> Inert:
        if identifier[0] == "module":  # The rest is the class's source text.
            return identifier[1]
        self.storage_types[identifier[2]] = identifier[1].name
        return Inert("storage", identifier)


def read(path: Path, file: IO[bytes]) -> Saved:
    """`file` stands after the first pickle."""
    _version, machine = Unpickler(file).load(), Unpickler(file).load()
    order = "<" if machine["little_endian"] else ">"
    unpickler = _ModelUnpickler(file)
    model, storages = unpickler.load(), {}
    for key in Unpickler(file).load():
        dtype = np.dtype(order + _DTYPES[unpickler.storage_types[key]])
        count = int(np.frombuffer(file.read(8), order + "i8")[0])
        storages[key] = np.frombuffer(file.read(count * dtype.itemsize), dtype).reshape(count)
    tensors = model if isinstance(model, dict) else _tensors(model)  # or a bare state_dict
    arrays = {name: _elements(tensor, storages) for name, tensor in tensors.items()}
    return Saved(path, arrays, algorithms=("actor_critic",))


def _tensors(model: Inert) -> dict[str, Any]:
    tensors: dict[str, Any] = {}
    modules = [("", attributes(model))]
    for prefix, module in modules:
        tensors |= {prefix + k: v for k, v in module["parameters"].items() if v is not None}
        modules += [(f"{prefix}{k}.", attributes(v)) for k, v in module["modules"].items()]
        for name, value in module.items():
            if "sum_sqr" in (own := attributes(value)):
                tensors |= {f"{prefix}{name}.{each}": own[each] for each in _FILTER_SUMS}
        if len(modules) > _MAX_MODULES:
            raise ValueError(f"it has over {_MAX_MODULES} modules")
    return tensors


def _elements(tensor: Any, storages: dict[str, np.ndarray]) -> np.ndarray:
    if isinstance(tensor, int | float):
        return np.asarray(tensor)
    if tensor.name == "_rebuild_parameter":
        tensor = tensor.arguments[0]
    elif tensor.name == "Parameter":  # in PyTorch 0.2
        tensor = tensor.state[0]
    storage, offset, shape, strides, *_ = tensor.arguments
    _, _, key, _, _, view = storage.arguments
    data, start = storages[key], offset + (view[1] if view else 0)
    if math.prod(shape) > data.size:
        raise ValueError("a tensor is larger than its storage")
    steps = [stride * data.itemsize for stride in strides]
    return np.ndarray(shape, data.dtype, data, start * data.itemsize, steps)  # It checks bounds.
