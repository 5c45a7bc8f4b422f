"""Finds an original's model file, and tells its format by its contents."""

import contextlib
import math
import re
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from tf_curiosity.errors import UserError
from tf_curiosity.legacy import garage_snapshot, torch_file
from tf_curiosity.legacy.pickles import Unpickler, as_array, attributes
from tf_curiosity.legacy.saved import MAX_BYTES, Saved, check_declared, listing
from tf_curiosity.machine import import_tensorflow

_FORMATS = "a TF1 checkpoint, a joblib file, garage's .pkl, a PyTorch .pt or an .npz"
_MODEL_NAMES = r"\d+|.*\.(index|joblib|npz|pth?)|(params|itr_\d+)\.pkl"
_OF_A_CHECKPOINT = r"(.*?)(\.(index|meta|data-\d+-of-\d+)|_agent_\d+_\w+)?"


def read_weights(path: Path) -> Saved:
    path = _newest_in(path) if path.is_dir() else path
    prefix = path.with_name(re.sub(f"(?s)^{_OF_A_CHECKPOINT}$", r"\1", path.name) or path.name)
    if Path(f"{prefix}.index").is_file():
        saved = Saved(prefix, _read_checkpoint(prefix))
    elif path.is_file() and (prefix == path or "_agent_" in path.name):
        saved = _read_file(path)
    else:
        missing = f"lacks its {prefix.name}.index" if path.is_file() else "is no file"
        raise UserError(f"--weights={path} {missing}; give {_FORMATS}.")
    saved.arrays = {name.removesuffix(":0"): array for name, array in saved.arrays.items()}
    return saved


def read_npz(path: Path) -> dict[str, np.ndarray]:
    with _damage_named(path), np.load(path, allow_pickle=False) as archive:
        check_declared(path, sum(entry.file_size for entry in archive.zip.infolist()))
        return {name: np.asarray(archive[name]) for name in archive.files}


def read_attributes(path: Path, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Those of a pickled object's that are set."""
    with _damage_named(path), path.open("rb") as file:
        own = attributes(Unpickler(file).load())
        return {name: as_array(own[name]) for name in names if own[name] is not None}


def _newest_in(folder: Path) -> Path:
    """Its one model, or of several that differ only in a number, the highest."""
    files = [*folder.iterdir(), *(folder / "checkpoints").glob("*")]
    models = sorted(f for f in files if f.is_file() and re.fullmatch(_MODEL_NAMES, f.name))
    models = [model for model in models if model.suffix == ".index"] or models
    if len({re.sub(r"\d+", "0", model.name) for model in models}) != 1:
        found = f"several models ({listing([m.name for m in models])})" if models else "no model"
        raise UserError(f"--weights={folder} holds {found}; name the file.")
    return max(models, key=lambda model: [int(n) for n in re.findall(r"\d+", model.name)])


def _read_file(path: Path) -> Saved:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} has over {MAX_BYTES / 10**9:.0f} GB; give its weights as an .npz.")
    with _damage_named(path), path.open("rb") as file:
        if file.peek().startswith(b"PK"):
            if any(name.endswith("/data.pkl") for name in zipfile.ZipFile(path).namelist()):
                raise UserError(
                    f"{path} is from PyTorch 1.6 or later; save it again with "
                    "_use_new_zipfile_serialization=False."
                )
            return Saved(path, read_npz(path))
        unpickler = Unpickler(file)
        contents = unpickler.load()
        if isinstance(contents, int) and contents == torch_file.MAGIC:
            return torch_file.read(path, file)
        if isinstance(contents, dict) and "algo" in contents:
            return garage_snapshot.read(path, contents, unpickler.objects)
    if not (isinstance(contents, dict) and all(isinstance(name, str) for name in contents)):
        raise UserError(f"{path} names no variables; give {_FORMATS}, with arrays by name.")
    return Saved(path, {name: as_array(value) for name, value in contents.items()})


def _read_checkpoint(prefix: Path) -> dict[str, np.ndarray]:
    tf = import_tensorflow()

    # TensorFlow reads a path as a pattern, so it gets links with plain names.
    with _damage_named(prefix), tempfile.TemporaryDirectory() as links:
        for file in prefix.parent.iterdir():
            if file.name.startswith(f"{prefix.name}."):
                Path(links, "model" + file.name.removeprefix(prefix.name)).symlink_to(
                    file.resolve()
                )
        try:
            reader = tf.train.load_checkpoint(f"{links}/model")
            shapes = reader.get_variable_to_shape_map()
            check_declared(prefix, sum(4 * math.prod(shape) for shape in shapes.values()))
            return {name: np.asarray(reader.get_tensor(name)) for name in shapes}
        except (tf.errors.OpError, RuntimeError, IndexError) as error:
            raise ValueError(str(error).replace(f"{links}/model", prefix.name)) from error


@contextlib.contextmanager
def _damage_named(path: Path) -> Iterator[None]:
    try:
        yield
    except (UserError, PermissionError):
        raise
    except Exception as error:  # Bytes that are no model can break a reader in any way.
        reason = " ".join(str(error).split())[:100] if isinstance(error, ValueError) else ""
        raise UserError(
            f"{path} is cut short, damaged or of an unknown format{reason and f' ({reason})'}; "
            f"give a whole file: {_FORMATS}."
        ) from error
