"""The speed beside that of an earlier commit. `make bench` runs this; see docs/performance.md."""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import off_policy_speed
import speed

Line = tuple[str, float, float]  # what is measured, today and then
TRAINED = [
    *("rnd_cnn", "rnd_gru", "rnd_beam_rider"),
    *(f"curiosity_{space}" for space in speed.FEATURE_SPACES),
    *("rnd_all_steps", "action_balance", "action_balance_corrected", "dqn_pong", "ppo2_cartpole"),
]
if "bf16" in Path("/proc/cpuinfo").read_text():
    TRAINED.append("rnd_bfloat16")


def trained(name: str, earlier: Path) -> Iterator[Line]:
    work = speed.WORK[name]
    now, then = (speed.measure(work, source) for source in (speed.ROOT, earlier))
    if name == "rnd_start":
        yield "seconds to the first row", now.first_row_seconds, then.first_row_seconds
        return
    yield "steps/s", now.steps_per_second, then.steps_per_second
    yield "MB", now.megabytes, then.megabytes
    if work.original > 0:
        original = work.original * speed.peak_gflops()
        yield (
            "times the original",
            now.steps_per_second / original,
            then.steps_per_second / original,
        )


def off_policy(name: str, peers: str, earlier: Path) -> Iterator[Line]:
    now, sbx = off_policy_speed.ours(name), off_policy_speed.peer(peers, "sbx", name)
    then = off_policy_speed.ours(name, earlier)
    yield "gradient steps/s", now, then
    yield "times SBX", now / sbx, then / sbx


def host(earlier: Path) -> Iterator[Line]:
    command = [sys.executable, Path(__file__).with_name("host_time.py")]
    now, then = (
        float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(source)}))
        for source in (speed.ROOT, earlier)
    )
    yield "seconds an iteration", now, then


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("peers", help="a Python that has sbx-rl")
    parser.add_argument("rows", nargs="*", help="only these")
    options = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    rows = {name: functools.partial(trained, name) for name in [*TRAINED, "rnd_start"]}
    rows |= {x: functools.partial(off_policy, x, options.peers) for x in off_policy_speed.WORK}
    rows["host"] = host
    if unknown := set(options.rows) - set(rows):
        parser.error(f"there is no row {unknown.pop()}; choose among {', '.join(rows)}")

    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", options.commit], cwd=speed.ROOT)
        subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)
        for source in speed.ROOT, Path(folder):  # Else the first run of each would pay for this.
            subprocess.run([sys.executable, "-m", "compileall", "-q", "tf_curiosity"], cwd=source)
        print(f"{'':52}{'today':>10}{options.commit:>10}{'ratio':>8}")
        for name in options.rows or rows:
            for unit, now, then in rows[name](Path(folder)):
                print(f"{name:26}{unit:26}{now:10.2f}{then:10.2f}{now / then:8.2f}", flush=True)


if __name__ == "__main__":
    main()
