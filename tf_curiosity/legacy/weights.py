"""Finds an original's model file, and tells its format by its contents."""

import contextlib
import math
import re
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np

from tf_curiosity.errors import UserError
from tf_curiosity.legacy import garage_snapshot, other_files, torch_file, torch_model
from tf_curiosity.legacy.pickles import Inert, Unpickler, UnreadFormError, as_array, attributes
from tf_curiosity.legacy.saved import FORMATS, MAX_BYTES, Saved, check_declared, listing
from tf_curiosity.process.machine import import_tensorflow

_MODEL_NAMES = r"\d+|.*\.(index|joblib|npz|pth?)|(params|itr_\d+)\.pkl"
_OF_A_CHECKPOINT = r"(.*?)(\.(index|meta|data-\d+-of-\d+)|_agent_\d+_\w+)?"
_PICKLE = rb"\x80([\x02-\x05]|\Z)"


def read_weights(path: Path) -> Saved:
    if path.is_dir():
        other_files.check_folder(path)
        path = _newest_in(path)
    elif path.name.startswith(("saved_model.pb", "variables", "flags.cfg", "run.json")):
        other_files.check_folder(path.parent)
    prefix = path.with_name(re.sub(f"(?s)^{_OF_A_CHECKPOINT}$", r"\1", path.name) or path.name)
    if Path(f"{prefix}.index").is_file():
        saved = Saved(prefix, _read_checkpoint(prefix))
    elif path.is_file() and (prefix == path or "_agent_" in path.name):
        saved = _read_file(path)
    else:
        missing = f"lacks its {prefix.name}.index" if path.is_file() else "is no file"
        raise UserError(f"--weights={path} {missing}; give {FORMATS}.")
    saved.arrays = {name.removesuffix(":0"): array for name, array in saved.arrays.items()}
    return saved


def read_npz(path: Path) -> dict[str, np.ndarray]:
    with _opened(path) as (file, start):
        if not start.startswith(b"PK"):
            raise UserError(f"{path} is no .npz; save the arrays with numpy.savez.")
        return _arrays_in(path, _archive(path, file))


def read_attributes(path: Path, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Those of a pickled object's that are set."""
    with _opened(path) as (file, _):
        fields = attributes(Unpickler(file).load())
    with _form_named(path, "a pickle of something else than the statistics that its name tells"):
        return {name: as_array(fields[name]) for name in names if fields[name] is not None}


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
    with _opened(path) as (file, start):
        if start.startswith(b"PK"):
            archive = _archive(path, file)
            if any(re.fullmatch(r"[^/]+/data\.pkl", name) for name in archive.namelist()):
                return _read_torch(path, torch_file.read_archive(archive))
            return Saved(path, _arrays_in(path, archive))
        unpickler = Unpickler(file)
        if re.match(_PICKLE, start):
            contents = unpickler.load()
        else:  # The first two protocols have no mark by which to tell damage.
            text = start.isascii() and b"\0" not in start
            with _form_named(path, "a text file" if text else "of an unknown format"):
                contents = unpickler.load()
        if isinstance(contents, int) and contents == torch_file.MAGIC:
            return _read_torch(path, torch_file.read_stream(file))
    if isinstance(contents, dict) and isinstance(contents.get("algo"), Inert):
        with _form_named(path, "a snapshot in another layout than garage's"):
            return garage_snapshot.read(path, contents, unpickler.objects)
    if not (isinstance(contents, dict) and all(isinstance(name, str) for name in contents)):
        kind = contents.name[:100] if isinstance(contents, Inert) else type(contents).__name__
        raise UserError(
            f"{path} is a pickled {kind}, which names no variables; give {FORMATS}, with arrays by "
            "name."
        )
    if any(map(torch_file.is_tensor, contents.values())):
        raise UserError(f"{path} is a plain pickle of PyTorch tensors; save them with torch.save.")
    return Saved(path, {name: as_array(value) for name, value in contents.items()})


def _read_torch(path: Path, file: torch_file.TorchFile) -> Saved:
    with _form_named(path, "a PyTorch file in an unknown layout"):
        return torch_model.read(path, file)


def _archive(path: Path, file: IO[bytes]) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(file)
    other_files.check_archive(path, archive)
    check_declared(path, sum(entry.file_size for entry in archive.infolist()))
    return archive


def _arrays_in(path: Path, archive: zipfile.ZipFile) -> dict[str, np.ndarray]:
    if not all(name.endswith(".npy") for name in archive.namelist()):
        raise UserError(f"{path} is a zip archive of {listing(archive.namelist())}; unpack it.")
    arrays = {}
    for name in archive.namelist():
        with archive.open(name) as file:
            if b"'|O'" in file.read(100).partition(b"\n")[0]:  # its header's dtype
                raise UnreadFormError(f"pickled objects, in {name[:100]}")
            file.seek(0)
            arrays[name.removesuffix(".npy")] = np.lib.format.read_array(file, allow_pickle=False)
    return arrays


def _read_checkpoint(prefix: Path) -> dict[str, np.ndarray]:
    if not any(file.name.startswith(f"{prefix.name}.data-") for file in prefix.parent.iterdir()):
        raise UserError(f"{prefix}.index lacks its {prefix.name}.data-* file; put that beside it.")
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
            if "_CHECKPOINTABLE_OBJECT_GRAPH" in shapes:
                raise UnreadFormError("TensorFlow 2's objects, and no variables by name")
            check_declared(prefix, sum(4 * math.prod(shape) for shape in shapes.values()))
            return {name: np.asarray(reader.get_tensor(name)) for name in shapes}
        except (tf.errors.OpError, RuntimeError, IndexError) as error:
            raise ValueError(str(error).replace(f"{links}/model", prefix.name)) from error


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], bytes]]:
    """The file and its first bytes, unless these show a format that is not read."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} has over {MAX_BYTES / 10**9:.0f} GB; give its weights as an .npz.")
    with path.open("rb") as file, _damage_named(path):
        start = file.read(4096)
        file.seek(0)
        other_files.check_start(path, start)
        yield file, start


@contextlib.contextmanager
def _form_named(path: Path, what: str) -> Iterator[None]:
    """For a step that fails on a whole file of another form."""
    try:
        yield
    except UserError:
        raise
    except UnreadFormError as error:
        raise _unread(path, f"holds {error}") from error
    except Exception as error:  # Other contents can break a reader in any way.
        raise _unread(path, f"is {what}") from error


@contextlib.contextmanager
def _damage_named(path: Path) -> Iterator[None]:
    """For a step that reads any whole file of its format."""
    try:
        yield
    except (UserError, PermissionError):
        raise
    except UnreadFormError as error:
        raise _unread(path, f"holds {error}") from error
    except Exception as error:
        reason = " ".join(str(error).split())[:100] if isinstance(error, ValueError) else ""
        raise UserError(
            f"{path} is cut short or damaged{reason and f' ({reason})'}; give a whole copy."
        ) from error


def _unread(path: Path, problem: str) -> UserError:
    return UserError(f"{path} {problem}, which cannot be imported; give {FORMATS}.")
