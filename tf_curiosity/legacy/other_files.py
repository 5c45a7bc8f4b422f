"""Names what `import` is given in place of an original's model, and says what to do with it."""

import re
import shlex
import zipfile
from pathlib import Path

from tf_curiosity.errors import UserError
from tf_curiosity.legacy.saved import FORMATS
from tf_curiosity.runs.folder import RunFolder

_CONVERT = "save its arrays as an .npz, under the original's variable names"
_UNPACK = "unpack it, or if joblib compressed it, save it again with compress=0"
# By a pattern of their first bytes.
_SIGNATURES = {
    rb"\Z": ("empty", "give a whole file"),
    rb"version https://git-lfs": ("a Git LFS pointer", "fetch the model with `git lfs pull`"),
    rb"(?i)\s*<(!doctype|html)": ("a web page", "download the raw file"),
    rb"\x1f\x8b|BZh|\xfd7zXZ|x[\x01\x5e\x9c\xda]|\x04\x22M\x18|\]\0\0|ZF0x": (
        "compressed",
        _UNPACK,
    ),
    rb"(?=.{257}ustar)(\./\./@PaxHeader|sys_info\0).*protocol_version": (
        "a tar archive of the first PyTorch releases",
        "load it in PyTorch and save it again",
    ),
    rb".{257}ustar": ("a tar archive", "unpack it"),
    rb"\x89HDF": ("an HDF5 file", _CONVERT),
    rb"\x93NUMPY": ("one NumPy array", "save the arrays by their names, as an .npz"),
    rb".{4}TFL3": ("a TFLite model", "run it with TFLite's interpreter"),
    rb'.{4}\0{4}\{"': ("a safetensors file", _CONVERT),
    rb"\x08.\x12": ("a protocol buffer, such as a graph or an ONNX model", _CONVERT),
}
# By a pattern of one member's name.
_ARCHIVES = {
    r"_stable_baselines3_version|parameter_list": "a model of Stable-Baselines",
    r"[^/]+/(constants\.pkl|model\.json)": "a TorchScript archive",
    r"model\.weights\.h5": "a Keras model",
}


def check_folder(folder: Path) -> None:
    """Refuses our own runs and exports, their parts, and other SavedModels."""
    inner = re.fullmatch(r"checkpoints|snapshots|variables|assets", folder.name)
    root = folder.parent if inner else folder
    if (run := RunFolder(root)).exists():
        raise _needs_no_import(folder, "holds a run", _use(run))
    if (root / "assets" / "tf_curiosity.json").is_file():
        play = shlex.join(["tf-curiosity", "evaluate", str(root)])
        raise _needs_no_import(
            folder, "holds an export", f"play it with `{play}`, or resume its run"
        )
    if (root / "saved_model.pb").is_file() and not inner:
        raise UserError(f"{folder} is a SavedModel, which cannot be imported; give {FORMATS}.")


def check_start(path: Path, start: bytes) -> None:
    """Refuses a file whose first bytes show a format that is not read."""
    for pattern, (what, fix) in _SIGNATURES.items():
        if re.match(pattern, start, re.DOTALL):
            raise UserError(f"{path} is {what}; {fix}.")


def check_archive(path: Path, archive: zipfile.ZipFile) -> None:
    """Refuses a zip archive that is one of our own files, or another library's."""
    names = archive.namelist()

    def start_of(name: str) -> bytes:
        with archive.open(name) as file:
            return file.read(1000)

    if "index.npy" in names and b'{"format_version": ' in (index := start_of("index.npy")):
        if b'"state": {"bonus": ' in index:
            raise _needs_no_import(path, "is a saved bonus", "load it with BonusTrainer.restore")
        raise _own_checkpoint(path)
    if "config.json" in names and b'"tf_curiosity.' in start_of("config.json"):
        load = "import tf_curiosity and call keras.saving.load_model on it"
        raise _needs_no_import(path, "is a Keras model", load)
    for pattern, what in _ARCHIVES.items():
        if any(re.fullmatch(pattern, name) for name in names):
            raise UserError(f"{path} is {what}, which cannot be imported; give {FORMATS}.")


def _own_checkpoint(path: Path) -> UserError:
    runs = (RunFolder(folder) for folder in path.absolute().parents[1:3])
    if run := next((run for run in runs if run.exists()), None):
        return _needs_no_import(path, "is a checkpoint", f"{_use(run)} (--step picks a checkpoint)")
    return _needs_no_import(path, "is a checkpoint", "put it back in its run, and resume that")


def _use(run: RunFolder) -> str:
    return f"train on with `{run.resume_command}`, or give that folder to evaluate or export"


def _needs_no_import(path: Path, what: str, fix: str) -> UserError:
    return UserError(f"{path} {what} of tf-curiosity itself, which needs no import; {fix}.")
