"""The cluster that the tasks of an `srun` make, from Slurm's variables."""

import itertools
import os
import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from tf_curiosity.config.cluster import MAX_RANKS, Cluster
from tf_curiosity.errors import UserError

T = TypeVar("T")

_RANGE = r"\d+(?:-\d+)?"
_PATTERN = rf"(?:[\w.-]|\[{_RANGE}(?:,{_RANGE})*\])+"


def slurm_tasks() -> int:
    """Those of the present `srun`, or 0 outside one, as in a batch script's own process."""
    tasks = os.environ.get("SLURM_STEP_NUM_TASKS", "")
    return int(tasks) if re.fullmatch(r"\d{1,9}", tasks) else 0


def from_slurm() -> Cluster:
    """The addresses go node by node, as no task is told where the distribution put the others."""
    if not (tasks := slurm_tasks()):
        raise UserError(
            "--cluster=slurm needs `srun` before the command; add it, or drop the flag."
        )
    if tasks > MAX_RANKS:
        raise UserError(f"--cluster=slurm joins at most {MAX_RANKS} tasks; give `srun` fewer.")
    hosts = _read("SLURM_STEP_NODELIST", host_names, lambda hosts: len(hosts) <= tasks)
    counts = _read(
        "SLURM_STEP_TASKS_PER_NODE",
        _task_counts,
        lambda counts: (len(counts), sum(counts)) == (len(hosts), tasks),
    )
    node = _read("SLURM_NODEID", int, lambda node: 0 <= node < len(hosts))
    place = _read("SLURM_LOCALID", int, lambda place: 0 <= place < counts[node])
    rank = _read("SLURM_PROCID", int, lambda rank: 0 <= rank < tasks)
    # Jobs that share a node get other ports.
    first_port = 20_000 + _read("SLURM_JOB_ID", int, lambda job: job >= 0) % 500 * 20
    addresses = [
        f"{host}:{first_port + each}"
        for host, count in zip(hosts, counts, strict=True)
        for each in range(count)
    ]
    return Cluster(addresses, sum(counts[:node]) + place, rank)


def host_names(text: str) -> list[str]:
    """Those of a list such as `a,r[1-2]n[08-10,12]-ib`, in its order."""
    patterns = re.findall(_PATTERN, text)
    if not patterns or ",".join(patterns) != text:
        raise ValueError("no list of hosts")
    return _limited(name for pattern in patterns for name in _expand(pattern))


def _expand(pattern: str) -> Iterator[str]:
    if not (match := re.fullmatch(r"(.*?)\[(.*?)\](.*)", pattern)):
        yield pattern
        return
    head, ranges, tail = match.groups()
    for each in ranges.split(","):
        first, _, last = each.partition("-")
        if not (numbers := range(int(first), int(last or first) + 1)):
            raise ValueError("a range runs backwards")
        yield from (f"{head}{n:0{len(first)}}{rest}" for n in numbers for rest in _expand(tail))


def _task_counts(text: str) -> list[int]:
    """`2(x3),1` is 2, 2, 2 and 1."""

    def repeated(part: str) -> Iterator[int]:
        if not (match := re.fullmatch(r"(\d+)(?:\(x(\d+)\))?", part)):
            raise ValueError("no count of tasks")
        return (int(match[1]) for _ in range(int(match[2] or 1)))

    return _limited(count for part in text.split(",") for count in repeated(part))


def _limited(by_node: Iterator[T]) -> list[T]:
    if len(items := list(itertools.islice(by_node, MAX_RANKS + 1))) > MAX_RANKS:
        raise ValueError("too many nodes")
    return items


def _read(name: str, parse: Callable[[str], T], fits: Callable[[T], bool]) -> T:
    text = os.environ.get(name, "")
    try:
        if fits(value := parse(text)):
            return value
    except (ValueError, RecursionError):
        pass
    raise UserError(
        f"--cluster=slurm cannot place this task, as {name}={text[:100]!r} is malformed or does "
        "not fit Slurm's other variables; leave them as `srun` sets them, or use TF_CONFIG."
    )
