"""Programs that take turns, so that a noisy machine slows them all alike.

For each line that it reads, such a program works for a turn and prints its steps a second.
Run as a script, this is `tf-curiosity` as such a program.
"""

import contextlib
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

SECONDS = 0.5  # A turn ends with the first iteration that reaches this.


def training(arguments: Sequence[str], source: Path) -> list[str]:
    """The command for `train`, with the package that is in the folder `source`."""
    return ["env", f"PYTHONPATH={source}", sys.executable, __file__, "train", *arguments]


def speeds(commands: Sequence[Sequence[str]], rounds: int) -> list[list[float]]:
    """For each program, its steps a second in each round."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with contextlib.ExitStack() as stack:
        programs = []
        for command in commands:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            programs.append(stack.enter_context(subprocess.Popen(command, cwd=folder, **pipes)))
            stack.callback(programs[-1].kill)
            print(file=programs[-1].stdin)  # All take a first turn at once, in which they compile.
        for program in programs:
            program.stdout.readline()
        results = {program: [] for program in programs}
        for index in range(rounds):
            for program in programs[:: -1 if index % 2 else 1]:
                print(file=program.stdin)
                results[program].append(float(program.stdout.readline()))
    return list(results.values())


def ratio(speeds: Sequence[float], others: Sequence[float]) -> str:
    """The median over the rounds, and their range."""
    ratios = [one / other for one, other in zip(speeds, others, strict=True)]
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def train_in_turns() -> None:
    from tf_curiosity.process.machine import import_tensorflow

    import_tensorflow()
    from tf_curiosity.training.driver import Driver

    iterate, output, turn = Driver._iterate, sys.stdout, {}

    def in_turns(driver: Driver, logs: object) -> object:
        if not turn:
            input()
            turn.update(started=time.perf_counter(), steps=driver._env_steps)
        scalars = iterate(driver, logs)
        if (seconds := time.perf_counter() - turn["started"]) >= SECONDS:
            print((driver._env_steps - turn["steps"]) / seconds, file=output, flush=True)
            turn.clear()
        return scalars

    Driver._iterate = in_turns
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        runpy.run_module("tf_curiosity", run_name="__main__")


if __name__ == "__main__":
    train_in_turns()
