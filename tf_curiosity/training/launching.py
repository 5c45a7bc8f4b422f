"""Running a job alone, as one rank of a cluster, or on ranks that are started here."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import socket
import sys
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar, cast

import cloudpickle
import gymnasium

from tf_curiosity.config.cluster import MAX_RANKS, Cluster, from_tf_config, slurm_tasks
from tf_curiosity.config.training import TrainSettings
from tf_curiosity.envs.processes import exit_with_parent, main_module_hidden, portable_registry
from tf_curiosity.errors import RankLostError, RunError, UserError
from tf_curiosity.machine import import_tensorflow, start_tensorflow
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.progress import say, warn
from tf_curiosity.runs.signals import deferred_signals

T = TypeVar("T")

_SECONDS_TO_END = 10
_OPEN_PORTS = (
    "TensorFlow opens a port for each rank, on every interface and with no authentication; keep "
    "this machine on a private network."
)


def on_ranks(settings: TrainSettings, run: RunFolder, job: Callable[[], T]) -> T:
    """Gives what the job gives in this process, or else in the chief."""
    if settings.num_ranks == 1:
        return job()
    cluster = from_tf_config()
    size = len(cluster.addresses) if cluster else slurm_tasks()
    if size > 1 and not settings.scales:
        warn(f"this algorithm uses one device, so each of these {size} processes trains alone.")
        return job()
    if size == 1:
        return _on_local_ranks(settings, run, job) if settings.num_ranks > 1 else job()
    if settings.num_ranks not in (0, size):
        raise UserError(f"the cluster has {size} ranks; give --num_ranks={size}, or 1 to leave it.")
    cluster = cluster or _from_slurm()
    if not cluster.index:
        warn(_OPEN_PORTS)
        say(f"Waiting for {size} ranks")
    return _as_rank(cluster, settings, job)


def _as_rank(cluster: Cluster, settings: TrainSettings, job: Callable[[], T]) -> T:
    start_tensorflow(settings.device, settings.deterministic, cluster.place_on_host)
    from tf_curiosity.training.cluster import joined

    with joined(cluster):
        return job()


def _from_slurm() -> Cluster:
    # Jobs that share a node get other ports. GPUs are shared out later, so any number will do.
    first_port = 20_000 + int(os.environ.get("SLURM_JOB_ID", 0)) % 500 * 20
    resolver = import_tensorflow().distribute.cluster_resolver.SlurmClusterResolver(
        port_base=first_port, gpus_per_node=MAX_RANKS, gpus_per_task=1, auto_set_gpu=False
    )
    return Cluster(resolver.cluster_spec().job_tasks("worker"), resolver.task_id)


def _on_local_ranks(settings: TrainSettings, run: RunFolder, job: Callable[[], T]) -> T:
    """This process only watches them. It passes a stop on to the chief, which tells the rest."""
    warn(_OPEN_PORTS)
    addresses, context = _free_addresses(settings.num_ranks), multiprocessing.get_context("spawn")
    work = cloudpickle.dumps((portable_registry(settings.env), settings, job))
    processes: dict[Connection, BaseProcess] = {}
    with deferred_signals(quiet=True) as should_stop, contextlib.ExitStack() as stack:
        stack.callback(_kill, processes)
        with main_module_hidden():
            for index in range(settings.num_ranks):
                ours, theirs = context.Pipe(duplex=False)
                process = context.Process(
                    target=_serve, args=(theirs, Cluster(addresses, index), work)
                )
                process.start()
                theirs.close()
                processes[ours] = process
        return _watch(processes, should_stop, run)


def _watch(
    processes: dict[Connection, BaseProcess], should_stop: Callable[[], bool], run: RunFolder
) -> Any:
    pipes, results = list(processes), {}
    while waiting := [pipe for pipe in pipes if pipe not in results]:
        if should_stop():  # Again and again: while it joins, TensorFlow swallows the signal.
            processes[pipes[0]].terminate()
        for pipe in cast(list[Connection], wait(waiting, timeout=0.1)):
            try:
                results[pipe] = result = pipe.recv()
            except EOFError:
                processes[pipe].join()
                if processes[pipe].exitcode != -signal.SIGTERM:
                    again = f"go on from the last checkpoint: {run.resume_command}"
                    fix = again if run.exists() else "try again."
                    raise RunError(f"rank {pipes.index(pipe)} died; {fix}") from None
                if pipes[0] in waiting:
                    wait(pipes[:1], _SECONDS_TO_END)  # for its last line
                signal.raise_signal(signal.SIGTERM)  # All have saved, if they had begun.
                return run.path
            others = [other for other in pipes if other not in results]
            if isinstance(result, RankLostError) and others and wait(others, _SECONDS_TO_END):
                continue  # The cause has arrived.
            if isinstance(result, Exception):
                raise result
    return results[pipes[0]]


def _kill(processes: dict[Connection, BaseProcess]) -> None:
    for process in processes.values():
        process.kill()
        process.join()


def _serve(pipe: Connection, cluster: Cluster, work: bytes) -> None:
    exit_with_parent()
    os.setsid()  # A terminal's Ctrl-C is for the process that watches.
    if sys.platform == "linux":
        cores, count = sorted(os.sched_getaffinity(0)), len(cluster.addresses)
        os.sched_setaffinity(
            0, cores[cluster.index :: count] or [cores[cluster.index % len(cores)]]
        )
    registry, settings, job = pickle.loads(work)  # made by the parent, just now
    gymnasium.registry.update(registry)
    warnings.filterwarnings("ignore", ".*Overriding environment")  # as its module is imported
    try:
        pipe.send(_as_rank(cluster, settings, job))
    except (UserError, RunError, OSError) as error:
        pipe.send(error)
    signal.pause()  # Were it to end, a slower rank would take it for dead.


def _free_addresses(count: int) -> list[str]:
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in held]
