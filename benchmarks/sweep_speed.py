"""One sweep on two cores, with one job at a time and with two. Further flags go to the sweep."""

import argparse
import os
import subprocess
import sys
import tempfile
import time

SWEEP = ["sweep", "ppo2", "--config=ppo2_quick", "--seeds=0,1,2", "--vary=lr=1e-3,1e-6"]


def seconds(jobs: int, flags: list[str]) -> float:
    """From the program's start to its end."""
    with tempfile.TemporaryDirectory() as study:
        command = [sys.executable, "-m", "tf_curiosity", *SWEEP, "--device=cpu", *flags]
        started = time.perf_counter()
        subprocess.run(
            [*command, f"--jobs={jobs}", f"--logdir={study}"], check=True, stdout=subprocess.DEVNULL
        )
        return time.perf_counter() - started


def main() -> None:
    _, further = argparse.ArgumentParser(description=__doc__).parse_known_args()
    if len(cores := sorted(os.sched_getaffinity(0))) < 2:
        sys.exit("This needs two cores.")
    os.sched_setaffinity(0, cores[:2])
    times = []
    for count in 1, 2:
        times.append(seconds(count, further))
        print(f"--jobs={count}: {times[-1]:.1f} s", flush=True)
    print(f"Two jobs take {times[1] / times[0]:.2f} of one job's time.")


if __name__ == "__main__":
    main()
