"""The run folder: where its files lie, and who may write to it."""

import contextlib
import datetime
import fcntl
import importlib.metadata
import json
import math
import os
import platform
import shlex
import sys
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from tf_curiosity.errors import UserError
from tf_curiosity.process.machine import ONEDNN
from tf_curiosity.process.ranks import ranks
from tf_curiosity.runs.archives import Archives, DamagedArchiveError
from tf_curiosity.runs.best import Best
from tf_curiosity.runs.files import PARTIAL, check_writable, write_text
from tf_curiosity.runs.formats import FORMAT_VERSION, check_version
from tf_curiosity.runs.migrations import upgraded_record, upgraded_snapshot
from tf_curiosity.runs.progress import warn
from tf_curiosity.runs.tables import Contents, read_until
from tf_curiosity.state import State
from tf_curiosity.version import __version__

_PACKAGES = ("tensorflow", "keras", "tensorflow-probability", "gymnasium", "ale-py", "numpy")
_SNAPSHOT = {"env_steps", "settings", "weights"}
_CHECKPOINT = _SNAPSHOT | {"loop"}

_held_locks: weakref.WeakSet[IO[str]] = weakref.WeakSet()
# A process that an environment forks may outlive the run, and would keep its lock.
os.register_at_fork(after_in_child=lambda: [file.close() for file in _held_locks])


class RunFolder:
    """A folder is a run from the moment that `flags.cfg` appears beside `run.json`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.flags = path / "flags.cfg"
        self.progress = path / "progress.csv"
        self.episodes = path / "episodes.csv"
        self.checkpoints = Archives(path / "checkpoints", 2, _CHECKPOINT, self._upgraded)
        self.snapshots = Archives(path / "snapshots", None, _SNAPSHOT, self._upgraded)
        self.best = Best(path / "best.npz", self._upgraded)
        self._record = path / "run.json"
        self._lock = path / "run.lock"

    @property
    def resume_command(self) -> str:
        return shlex.join(["tf-curiosity", "resume", str(self.path)])

    def exists(self) -> bool:
        return self.flags.is_file() and self._record.is_file()

    def algorithm(self) -> str:
        return str(self._read_record()["algorithm"])

    def format_version(self) -> int:
        """That of its flags.cfg. Each checkpoint has its own."""
        return int(self._read_record()["format_version"])

    def first_format_version(self) -> int:
        return int(self._read_record().get("first_format_version", self.format_version()))

    def write_flags(self, flags: str) -> None:
        write_text(self.flags, flags)
        first = self.first_format_version()
        versions = {"format_version": FORMAT_VERSION, "first_format_version": first}
        self._write_record(self._read_record() | versions)

    def onednn(self) -> str | None:
        """The value of `ONEDNN` that it began with, if it has begun. That decides how it rounds."""
        record = self._read_record()
        return str(upgraded_record(record)["onednn"]) if "command" in record else None

    @contextlib.contextmanager
    def create(self, algorithm: str, flags: str) -> Iterator[None]:
        """Make a new run where `check_vacant` found room, and hold its lock."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            message = f"--logdir={self.path} cannot be made ({error.strerror}); choose another."
            raise UserError(message) from error
        with self.lock():
            self.check_vacant()  # Another process may have been quicker.
            self._write_record({"format_version": FORMAT_VERSION, "algorithm": algorithm})
            write_text(self.flags, flags)
            yield

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        """Keep other writers out. The system frees the lock however this process ends."""
        if not ranks().is_chief:
            yield
            return
        with self._lock.open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                message = f"another process is training in {self.path}; stop it or wait for it."
                raise UserError(message) from None
            _held_locks.add(file)
            yield

    def record_start(self, device: str, env_steps: int) -> None:
        """Note how the run was started; later starts are listed under `resumes`."""
        versions = {"tf-curiosity": __version__, "python": platform.python_version()}
        for package in _PACKAGES:
            # TensorFlow also comes under other names, such as tensorflow-cpu.
            with contextlib.suppress(importlib.metadata.PackageNotFoundError):
                versions[package] = importlib.metadata.version(package)
        start = {
            "time": datetime.datetime.now().astimezone().isoformat(timespec="seconds"),
            "command": shlex.join(sys.argv),
            "device": device,
            "onednn": os.environ.get(ONEDNN, ""),
            "versions": versions,
        }
        record = self._read_record()
        if "command" in record:
            record.setdefault("resumes", []).append({"env_steps": env_steps} | start)
        self._write_record(start | record)

    def save_checkpoint(self, step: int, state: State) -> None:
        """The chief writes last, so that a checkpoint counts only once every rank has its part."""
        if not ranks().is_chief:
            self._parts_of_rank().save(step, state)
        ranks().gather(None)
        if ranks().is_chief:
            self.checkpoints.save(step, state | {"ranks": ranks().count})
        ranks().gather(None)  # A rank that ended now could get the chief killed as it writes.

    def checkpoint_to_resume(self) -> State | None:
        """This rank's part, or the chief's if there was another number of `ranks`.

        None if the run was stopped before its first checkpoint, which precedes any log.
        """
        before = math.inf
        while checkpoint := self.checkpoints.load_newest(before):
            before, count = checkpoint["env_steps"], checkpoint["ranks"]
            if count == ranks().count and not ranks().is_chief:
                checkpoint = self._load_part(checkpoint["env_steps"])
            if all(ranks().gather(bool(checkpoint))):
                return checkpoint | {"ranks": count}
        logs = self.progress, self.episodes, *self.path.glob("events.out.*")
        if any(log.exists() for log in logs) or self.snapshots.steps():
            raise UserError(
                f"{self.checkpoints.path} has lost its checkpoints; put them back, or repeat the "
                f"run in a new --logdir with --config={self.flags}"
            )
        return None

    def _load_part(self, step: int) -> State:
        try:
            return self._parts_of_rank().load(step)
        except (DamagedArchiveError, FileNotFoundError) as error:
            warn(f"{error}; all ranks go back to the checkpoint before.")
            return {}

    def _parts_of_rank(self) -> Archives:
        """One more than the chief keeps, whose own write may never come."""
        folder = self.checkpoints.path / f"rank_{ranks().index}"
        return Archives(folder, 3, _CHECKPOINT, self._upgraded)

    def _upgraded(self, version: int, state: State) -> State:
        is_old = version < FORMAT_VERSION
        return upgraded_snapshot(version, self.algorithm(), state) if is_old else state

    def read_logs(self, last_step: int) -> tuple[Contents, Contents]:
        """What `progress.csv` and `episodes.csv` hold up to a step."""
        progress = read_until(self.progress, "env_steps", last_step)
        return progress, read_until(self.episodes, "step", last_step)

    def snapshot(self, step: int | str | None, flag: str = "--step") -> State:
        """A checkpoint or snapshot: that of `step`, the best, or else the newest."""
        if isinstance(step, str):
            if self.best.path.exists():
                return self.best.load()
            raise UserError(
                f"{flag}=best needs a run that has been evaluated as it trained, and {self.path} "
                "has not; train with an --eval_every that it reaches."
            )
        if step is None:
            if state := self.checkpoints.load_newest() or self.snapshots.load_newest():
                return state
            raise UserError(f"{self.path} has no checkpoint yet; first run: {self.resume_command}")
        for archives in self.snapshots, self.checkpoints:
            if step in archives.steps():
                return archives.load(step)
        if self.best.path.exists() and (best := self.best.load())["env_steps"] == step:
            return best
        kept = {*self.snapshots.steps(), *self.checkpoints.steps()}
        nearest = sorted(sorted(kept, key=lambda other: abs(other - step))[:8])
        raise UserError(
            f"{flag}={step} is not kept in {self.path}; the nearest steps that are: {nearest}."
        )

    def check_vacant(self) -> None:
        if self.exists():
            raise UserError(
                f"--logdir={self.path} already holds a run; choose a new folder, or continue "
                f"that run with: {self.resume_command}"
            )
        found = set(self.path.iterdir()) if self.path.is_dir() else set()
        if self._lock in found:  # `create` was killed before it wrote the flags.
            found = {f for f in found - {self._lock, self._record} if f.suffix != PARTIAL}
        if found:
            raise UserError(f"--logdir={self.path} is not empty; choose a new or empty folder.")
        check_writable("--logdir", self.flags)

    def _read_record(self) -> dict[str, Any]:
        if not self.exists():
            raise UserError(
                f"{self.path} is not a run folder (one with flags.cfg and run.json); give the "
                "--logdir of an earlier `train`."
            )
        try:
            record = json.loads(self._record.read_bytes())
            check_version(record["format_version"], self._record)
            str(record["algorithm"])
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{self._record} is damaged ({error!r}); restore it.") from error
        return record

    def _write_record(self, record: dict[str, Any]) -> None:
        write_text(self._record, json.dumps(record, indent=2, sort_keys=True) + "\n")
