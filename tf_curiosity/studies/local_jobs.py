"""Running a sweep's jobs on this machine, each in a child process with its share of the cores."""

import contextlib
import functools
import multiprocessing
import os
import pickle
import signal
import sys
import traceback
import warnings
from collections.abc import Callable, Generator, Sequence
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import NamedTuple, cast

import cloudpickle
import gymnasium

from tf_curiosity.envs.processes import exit_with_parent, kill_group, pickled_registry, spawning
from tf_curiosity.errors import RunError, UserError
from tf_curiosity.process.stop_signals import STOPS

_TICK = 0.25  # seconds


class Job(NamedTuple):
    work: Callable[[int], object]  # It is given its place among those that run at a time.
    env: str
    output: Path


class Status(NamedTuple):
    running: list[int]  # by their indices
    ended: dict[int, str]  # with the cause of a failure, or else ""


def run_jobs(
    jobs: Sequence[Job], places: int, should_stop: Callable[[], bool]
) -> Generator[Status, None, None]:
    """Reports a few times a second. Closing it kills the jobs, whereas a stop lets them save."""
    registries = {env: pickled_registry(env) for env in {job.env for job in jobs}}
    places = min(places, len(jobs))
    waiting, ended = list(enumerate(jobs)), {}
    running: dict[int, tuple[int, _Child]] = {}  # by their places
    try:
        while running or (waiting and not should_stop()):
            for place in set(range(places)) - running.keys():
                if waiting and not should_stop():
                    index, job = waiting.pop(0)
                    running[place] = index, _Child(job, registries[job.env], place, places)
            wait([child.pipe for _, child in running.values()], _TICK)
            for place, (index, child) in list(running.items()):
                if child.has_ended():
                    cause = child.cause()
                    running.pop(place)[1].close()
                    if cause is not None or not should_stop():
                        ended[index] = child.death() if cause is None else cause
                elif should_stop():
                    child.stop()
            yield Status([index for index, _ in running.values()], ended)
    finally:
        for _, child in running.values():
            child.close()


class _Child:
    def __init__(self, job: Job, registry: bytes, place: int, places: int) -> None:
        # The one place where a job is handed over: in memory, with whatever objects it holds.
        work = cloudpickle.dumps(functools.partial(job.work, place))
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe(duplex=False)
        arguments = theirs, job.output, place, places, registry, work
        self._process = context.Process(target=_serve, args=arguments)
        with spawning():
            self._process.start()
        theirs.close()
        self.stop = functools.cache(self._process.terminate)  # Once is enough.

    def has_ended(self) -> bool:
        """A child of its own may keep its pipe open when it dies."""
        return not self._process.is_alive() or self.pipe.poll()

    def cause(self) -> str | None:
        """What it reported as it ended, if anything."""
        with contextlib.suppress(EOFError):
            if self.pipe.poll():
                return str(self.pipe.recv())
        self._process.join()
        return None

    def death(self) -> str:
        if (status := self._process.exitcode or 0) < 0:
            return f"its process was ended by signal {-status} ({signal.strsignal(-status)})."
        return f"its process exited early, with the status {status}."

    def close(self) -> None:
        kill_group(cast(int, self._process.pid))
        self._process.kill()
        self._process.join()
        self.pipe.close()


def _serve(
    pipe: Connection, output: Path, place: int, places: int, registry: bytes, work: bytes
) -> None:
    exit_with_parent()
    os.setsid()  # A terminal's Ctrl-C is for the sweep, which passes it on as SIGTERM.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)
    if sys.platform == "linux":
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores[place::places] or [cores[place % len(cores)]])
    cause = ""
    try:
        with output.open("ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
        gymnasium.registry.update(pickle.loads(registry))  # Both were made by the parent, just now.
        warnings.filterwarnings("ignore", ".*Overriding environment")  # as its module is imported
        pickle.loads(work)()
    except (UserError, RunError, OSError) as error:
        cause = str(error)
    except Exception as error:
        cause = f"{error!r}."
        traceback.print_exc()
    with contextlib.suppress(OSError):  # The disk may be full.
        print(f"error: {cause}\n" if cause else "", end="", flush=True)
    pipe.send(cause)
