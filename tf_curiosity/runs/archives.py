"""Checkpoints and snapshots: NumPy archives of arrays, with JSON for the rest."""

import json
import math
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Set
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from tf_curiosity.errors import UserError
from tf_curiosity.runs.files import PARTIAL, atomic_file
from tf_curiosity.runs.formats import FORMAT_VERSION, check_version
from tf_curiosity.runs.progress import warn
from tf_curiosity.state import State

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)

Upgrade = Callable[[int, State], State]  # from a format's version, and what was stored in it


class DamagedArchiveError(UserError):
    pass


def _as_stored(version: int, state: State) -> State:
    return state


def dump_state(file: BinaryIO, state: State) -> None:
    arrays: dict[str, Any] = {}

    def set_aside(array: np.ndarray) -> dict[str, str]:
        key = str(len(arrays))
        arrays[key] = array
        return {"$array": key}

    text = json.dumps({"format_version": FORMAT_VERSION, "state": state}, default=set_aside)
    np.savez(file, allow_pickle=False, index=np.frombuffer(text.encode(), np.uint8), **arrays)


def load_state(
    file: BinaryIO, source: object = "another rank's message", upgrade: Upgrade = _as_stored
) -> State:
    with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
        contents = json.loads(
            arrays["index"].tobytes(),
            object_hook=lambda item: arrays[item["$array"]] if "$array" in item else item,
        )
    check_version(contents["format_version"], source)
    return upgrade(contents["format_version"], dict(contents["state"]))


def write_state(path: Path, state: State) -> None:
    with atomic_file(path) as file:
        dump_state(file, state)


def read_state(path: Path, upgrade: Upgrade = _as_stored) -> State:
    with path.open("rb") as file:
        try:
            if "index.npy" not in zipfile.ZipFile(file).namelist():
                raise DamagedArchiveError(f"{path} is an archive that tf-curiosity did not write")
            _check_whole(file)
            return load_state(file, path, upgrade)
        except _DAMAGE as error:
            raise DamagedArchiveError(f"{path} is damaged ({error})") from error


def _check_whole(file: BinaryIO) -> None:
    """NumPy trusts an array's header, and claims its memory before it has read the checksum."""
    archive = zipfile.ZipFile(file)
    if sum(entry.file_size for entry in archive.infolist()) > os.fstat(file.fileno()).st_size:
        raise ValueError("it declares more than it holds")  # Nothing in it is compressed.
    if damaged := archive.testzip():
        raise ValueError(f"{damaged} has a wrong checksum")
    for entry in archive.infolist():
        with archive.open(entry) as array:
            np.lib.format.read_magic(array)
            shape, _, dtype = np.lib.format.read_array_header_1_0(array)
        if math.prod(shape) * dtype.itemsize > entry.file_size:
            raise ValueError(f"{entry.filename} declares more than it holds")


class Archives:
    """A folder of states, one for each step. With `keep`, only that many stay.

    Each has the `entries`, and passes through `upgrade` as it is loaded.
    """

    def __init__(
        self,
        path: Path,
        keep: int | None = None,
        entries: Set[str] = frozenset(),
        upgrade: Upgrade = _as_stored,
    ) -> None:
        self.path, self._keep, self._entries, self._upgrade = path, keep, entries, upgrade

    def steps(self) -> list[int]:
        matches = (re.fullmatch(r"step_(\d{12,})\.npz", file.name) for file in self.path.glob("*"))
        return sorted(int(match[1]) for match in matches if match)

    def save(self, step: int, state: State) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        for leftover in self.path.glob("*" + PARTIAL):
            leftover.unlink()
        write_state(self._file(step), state)
        if self._keep:
            # A later step is one that resuming passed over as damaged: it must not count.
            for old in [other for other in self.steps() if other <= step][: -self._keep]:
                self._file(old).unlink()

    def load(self, step: int) -> State:
        def checked(version: int, state: State) -> State:
            if not self._entries <= state.keys() or state.get("env_steps", step) != step:
                raise DamagedArchiveError(
                    f"{self._file(step)} is not what a run saves at step {step:,}"
                )
            return self._upgrade(version, state)

        return read_state(self._file(step), checked)

    def load_newest(self, before: float = math.inf) -> State | None:
        """The newest state that is whole, or None if the folder has none at all."""
        damaged = []
        for step in reversed([step for step in self.steps() if step < before]):
            try:
                state = self.load(step)
            except DamagedArchiveError as error:
                damaged.append(error)
                continue
            except FileNotFoundError:
                if step in self.steps():
                    raise
                return self.load_newest(before)  # A run that is training has pruned it.
            if damaged:
                warn(f"{damaged[0]}; using the checkpoint of step {step:,}.")
            return state
        if damaged:
            raise UserError(f"{damaged[0]}, and no older one is whole; restore it from a backup.")
        return None

    def _file(self, step: int) -> Path:
        return self.path / f"step_{step:012d}.npz"
