"""Writing so that a crash leaves the old contents or the new, never a part."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from tf_curiosity.errors import UserError

PARTIAL = ".partial"


def check_writable(flag: str, path: Path) -> None:
    """Refuse, before any work is done, a place where `path` could not be made."""
    folder = _existing_parent(path)
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise UserError(f"{flag} leads to {folder}, which is no writable folder; choose another.")


def check_new_folder(flag: str, path: Path) -> None:
    """For `staged`, which replaces an empty folder. That must not be anyone's current one."""
    if path.exists() and (not path.is_dir() or any(path.iterdir()) or path.samefile(".")):
        raise UserError(f"{flag}={path} is taken; choose a new folder.")
    check_writable(flag, path)


@contextlib.contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """For files with one writer, whose next write replaces any leftover."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
    directory = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as file:
        file.write(text.encode())


@contextlib.contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A place for another library to write a file or folder, which then moves to `path`."""
    path = path.resolve()
    with tempfile.TemporaryDirectory(PARTIAL, ".", dir=_existing_parent(path)) as scratch:
        draft = Path(scratch, "draft" + path.suffix)
        yield draft
        path.parent.mkdir(parents=True, exist_ok=True)  # only now, so that a failure leaves none
        draft.replace(path)


def _existing_parent(path: Path) -> Path:
    return next(parent for parent in path.absolute().parents if os.path.lexists(parent))
