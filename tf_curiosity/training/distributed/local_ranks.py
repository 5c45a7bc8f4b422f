"""Starting ranks on this machine, and watching them until all have ended."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import sys
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar, cast

import cloudpickle
import gymnasium
import psutil

from tf_curiosity.config.training import TrainSettings
from tf_curiosity.envs.processes import exit_with_parent, kill_group, pickled_registry, spawning
from tf_curiosity.errors import RankLostError, RunError, UserError
from tf_curiosity.process import objects
from tf_curiosity.process.machine import start_tensorflow
from tf_curiosity.process.stop_signals import STOPS
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.progress import is_quiet, quietly
from tf_curiosity.runs.signals import deferred_signals
from tf_curiosity.training.distributed.links import Link

T = TypeVar("T")

_TICK = 0.1  # seconds. A clock would also count the time that a whole job is suspended.
_TICKS_FROZEN = 100
_SECONDS_TO_END = 10


def on_local_ranks(settings: TrainSettings, run: RunFolder, job: Callable[[], T]) -> T:
    """Gives what the job gives in the chief. This process only watches."""
    lent = objects.pickled(settings.named_code())
    work = cloudpickle.dumps((pickled_registry(settings.env), lent, is_quiet(), settings, job))
    with deferred_signals(quiet=True) as should_stop, contextlib.ExitStack() as stack:
        with spawning():
            ranks = [
                stack.enter_context(contextlib.closing(_Rank(link, work)))
                for link in Link.between(settings.num_ranks)
            ]
        return _watch(ranks, should_stop, run)


class _Rank:
    """A rank, as its parent sees it."""

    def __init__(self, link: Link, work: bytes) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe(duplex=False)
        self.process = context.Process(target=_serve, args=(theirs, link, work))
        self.process.start()
        theirs.close()
        link.close()
        self.index, self._ticks_frozen = link.index, 0

    def has_ended(self) -> bool:
        """A child of its own may keep its pipe open when it dies."""
        return not self.process.is_alive() or self.pipe.poll()

    def result(self) -> Any:
        """Once it has ended. EOFError if it left none."""
        if not self.pipe.poll():
            raise EOFError
        return self.pipe.recv()

    def stays_frozen(self) -> bool:
        """To be asked at each tick. One that is only slow may take as long as it likes."""
        frozen = psutil.Process(self.process.pid).status() == psutil.STATUS_STOPPED
        self._ticks_frozen = self._ticks_frozen + 1 if frozen else 0
        return self._ticks_frozen > _TICKS_FROZEN

    def close(self) -> None:
        kill_group(cast(int, self.process.pid))
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _watch(ranks: list[_Rank], should_stop: Callable[[], bool], run: RunFolder) -> Any:
    """Raises the first error that is a cause, and not just the loss of another rank."""
    chief, results = ranks[0], {}
    while running := [rank for rank in ranks if rank not in results]:
        if should_stop():
            chief.process.terminate()  # It tells the rest.
        wait([rank.pipe for rank in running], _TICK)
        for rank in running:
            if not rank.has_ended():
                if rank.stays_frozen():
                    raise _failure(f"rank {rank.index} is frozen", run)
                continue
            try:
                results[rank] = result = rank.result()
            except (EOFError, OSError):
                rank.process.join()
                if (number := -(rank.process.exitcode or 0)) not in STOPS:
                    raise _failure(f"rank {rank.index} died", run) from None
                wait([chief.pipe], _SECONDS_TO_END)  # for its last line
                signal.raise_signal(number)  # All have saved, if they had begun.
                return run.path
            if isinstance(result, Exception) and not isinstance(result, RankLostError):
                raise result
    if lost := [result for result in results.values() if isinstance(result, RankLostError)]:
        raise lost[0]
    return results[chief]


def _failure(cause: str, run: RunFolder) -> RunError:
    again = f"go on from the last checkpoint: {run.resume_command}"
    return RunError(f"{cause}; {again if run.exists() else 'try again.'}")


def _serve(pipe: Connection, link: Link, work: bytes) -> None:
    exit_with_parent()
    os.setsid()  # A terminal's Ctrl-C is for the process that watches.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # One that came too early for that
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # ends this process with no traceback.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)
    if sys.platform == "linux":
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores[link.index :: link.count] or [cores[link.index % len(cores)]])
    registry, lent, quiet, settings, job = pickle.loads(work)  # made by the parent, just now
    gymnasium.registry.update(pickle.loads(registry))
    objects.adopt(lent)
    warnings.filterwarnings("ignore", ".*Overriding environment")  # as its module is imported
    try:
        start_tensorflow(settings.device, settings.deterministic, place=link.index)
        from tf_curiosity.training.distributed.linked import LinkedRanks

        with contextlib.closing(link), LinkedRanks(link).joined(), quietly(quiet):
            pipe.send(job())
    except (UserError, RunError, OSError) as error:
        pipe.send(error)
