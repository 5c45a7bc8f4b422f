"""What `torch.save` writes: a pickle, and apart from it the elements of each storage.

Before PyTorch 1.6 these follow one another in one file, and since then they lie in a zip archive.
"""

import dataclasses
import math
import zipfile
from typing import IO, Any

import numpy as np

from tf_curiosity.legacy.pickles import Inert, Unpickler, UnreadFormError

MAGIC = 0x1950A86A20F9469CFC6C

_DTYPES = {
    **{"Half": "f2", "Float": "f4", "Double": "f8", "ComplexFloat": "c8", "ComplexDouble": "c16"},
    **{"Char": "i1", "Short": "i2", "Int": "i4", "Long": "i8", "Byte": "u1", "Bool": "b1"},
    "BFloat16": "u2",  # the upper half of a float32
}
_PARAMETERS = "Parameter", "Variable", "_rebuild_parameter", "_rebuild_parameter_with_state"
_TENSORS = "_rebuild_tensor", "_rebuild_tensor_v2"


@dataclasses.dataclass
class TorchFile:
    contents: Any  # what was saved, with an `Inert` for each object
    storages: dict[str, np.ndarray]

    def array(self, tensor: Any) -> np.ndarray:
        if isinstance(tensor, int | float):
            return np.asarray(tensor)
        if tensor.name in _PARAMETERS:
            return self.array((tensor.arguments or tensor.state)[0])
        if not is_tensor(tensor):
            raise UnreadFormError(f"a sparse, quantised or other special tensor ({tensor.name})")
        storage, offset, shape, strides, *_ = tensor.arguments or tensor.state
        key, view = storage.arguments[2], storage.arguments[5:] and storage.arguments[5]
        data, start = self.storages[key], offset + (view[1] if view else 0)
        if math.prod(shape) > data.size:
            raise UnreadFormError("a tensor that is larger than its storage")
        steps = [stride * data.itemsize for stride in strides]
        return np.ndarray(shape, data.dtype, data, start * data.itemsize, steps)  # within bounds


def is_tensor(value: Any) -> bool:
    """PyTorch 0.1 pickles one as an object of its own class, such as `FloatTensor`."""
    name = value.name if isinstance(value, Inert) else ""
    return name in (*_PARAMETERS, *_TENSORS) or name.removesuffix("Tensor") in _DTYPES


def read_stream(file: IO[bytes]) -> TorchFile:
    """`file` stands after the first pickle, which is `MAGIC`."""
    _version, machine = Unpickler(file).load(), Unpickler(file).load()
    order = "<" if machine["little_endian"] else ">"
    unpickler = _ModelUnpickler(file)
    contents, storages = unpickler.load(), {}
    for key in Unpickler(file).load():
        count = int(np.frombuffer(file.read(8), order + "i8")[0])
        storages[key] = _elements(file, unpickler.storages[key][0], count, order)
    return TorchFile(contents, storages)


def read_archive(archive: zipfile.ZipFile) -> TorchFile:
    folder = archive.namelist()[0].partition("/")[0]
    marker = f"{folder}/byteorder"
    order = ">" if marker in archive.namelist() and archive.read(marker) == b"big" else "<"
    with archive.open(f"{folder}/data.pkl") as file:
        unpickler = _ModelUnpickler(file)
        contents, storages = unpickler.load(), {}
    for key, (kind, count) in unpickler.storages.items():
        with archive.open(f"{folder}/data/{key}") as file:
            storages[key] = _elements(file, kind, count, order)
    return TorchFile(contents, storages)


class _ModelUnpickler(Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.storages: dict[str, tuple[str, int]] = {}  # the kind and count of their elements

    def persistent_load(self, identifier: Any) -> Inert:
        if identifier[0] == "module":  # The rest is the class's source text.
            return identifier[1]
        _, kind, key, _device, count, *_ = identifier
        self.storages[key] = kind.name.removesuffix("Storage"), count
        return Inert("storage", identifier)


def _elements(file: IO[bytes], kind: str, count: int, order: str) -> np.ndarray:
    if kind not in _DTYPES:
        raise UnreadFormError(f"tensors of a special type ({kind[:40]}Storage)")
    dtype = np.dtype(order + _DTYPES[kind])
    data = np.frombuffer(file.read(count * dtype.itemsize), dtype).reshape(count)
    return (data.astype("u4") << 16).view("f4") if kind == "BFloat16" else data
