"""The speed targets, each beside its baseline. `make bench` runs this; see docs/performance.md."""

import argparse
import collections
import functools
import os
import statistics
import subprocess
import sys
import timeit
from collections.abc import Iterator

import off_policy_speed
import speed

from tf_curiosity.process.machine import has_bfloat16, import_tensorflow

Reading = tuple[str, str, str, float]  # the work, its baseline, its target, and one result
TIMES_THE_ORIGINAL = {"rnd_cnn": 3.5, "rnd_gru": 3.5, "rnd_bfloat16": 5, "curiosity_none": 2.5}


def atari(names: list[str]) -> Iterator[Reading]:
    results = {name: speed.measure(speed.WORK[name]) for name in [*names, "rnd_paper"]}
    for name in names:
        original, (steps, gflops, _) = speed.WORK[name].original, results[name]
        baseline = f"the original's {original} steps/s per GFLOP/s"
        yield name, baseline, f">= {TIMES_THE_ORIGINAL[name]} times", steps / gflops / original
        yield f"{name}, steps/s", "", "", steps
    paper, usual = results["rnd_paper"], results["rnd_gru"]
    ratio = paper.steps_per_second / usual.steps_per_second
    yield "rnd_paper", "rnd_gru's steps/s", ">= 1 times", ratio
    yield "rnd_paper, GB", "", "<= 3", max(paper.megabytes) / 1000
    yield "this machine, GFLOP/s", "", "", usual.gflops


def off_policy(peers: str) -> Iterator[Reading]:
    for name in off_policy_speed.ALGORITHMS:
        ours, sbx = off_policy_speed.ours(name), off_policy_speed.peer(peers, "sbx", name)
        yield name, "SBX's gradient steps/s", ">= 1.5 times", ours / sbx
        yield f"{name}, gradient steps/s", "", "", ours


def start_up() -> Iterator[Reading]:
    for flag in "--help", "--num_evn=4":
        command = [sys.executable, "-m", "tf_curiosity", "train", "rnd", flag]
        run = functools.partial(subprocess.run, command, capture_output=True)
        yield f"{flag}, seconds", "", "< 1", timeit.timeit(run, number=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", help="a Python that has sbx-rl")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    import_tensorflow()
    names = [name for name in TIMES_THE_ORIGINAL if name != "rnd_bfloat16" or has_bfloat16()]

    rows = collections.defaultdict(list)
    for repeat in range(options.repeats):
        print(f"Round {repeat + 1} of {options.repeats}", file=sys.stderr)
        for *row, result in (*atari(names), *off_policy(options.peers), *start_up()):
            rows[tuple(row)].append(result)

    print(f"{'work':26}{'baseline':42}{'target':14}{'median':>9}   range")
    for (work, baseline, target), results in rows.items():
        spread = f"{min(results):.2f} to {max(results):.2f}"
        print(f"{work:26}{baseline:42}{target:14}{statistics.median(results):9.2f}   {spread}")
    if "rnd_bfloat16" not in names:
        print("rnd_bfloat16 was not run: this processor has no bfloat16.")


if __name__ == "__main__":
    main()
