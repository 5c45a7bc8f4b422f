"""Trains, resumes and exports every family at its paper's sizes, and prints a short report.

With TF_CURIOSITY_GPU_PATH=1 it takes a GPU's path on the CPU. That is slow, so an update then makes
fewer passes over minibatches of the same sizes.
"""

import argparse
import contextlib
import io
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tf_curiosity

# Only the random play before the first update is shortened.
WARM_UP, REPLAY = {"warmup_steps": 128}, {"min_buffer_size": 100, "evaluation_episodes": 0}
PRESETS = {
    "rnd_paper": ("rnd", WARM_UP),
    "curiosity_random": ("curiosity", WARM_UP),
    "bottleneck_gravitar": ("bottleneck", WARM_UP),
    "action_balance_montezuma": ("action_balance", WARM_UP),
    "multi_head_montezuma": ("multi_head", WARM_UP),
    "ppo2_atari": ("ppo2", {}),
    "actor_critic_atari_acktr": ("actor_critic", {}),
    "dqn_pong": ("dqn", REPLAY),
    "td3_pendulum": ("td3", REPLAY),
    "trpo_cartpole": ("trpo", {}),
    "te_ppo_point": ("te_ppo", {}),
}
ONE_PASS = {
    **{name: {"nepochs": 1} for name, (_, flags) in PRESETS.items() if "warmup_steps" in flags},
    "ppo2_atari": {"noptepochs": 1},
    "dqn_pong": {"n_train_steps": 4},
}


def check(preset: str, iterations: int) -> dict[str, object]:
    """It trains for so many iterations, and for as many after resuming."""
    (algorithm, flags), speeds = PRESETS[preset], []
    device = "cpu" if os.environ.get("TF_CURIOSITY_GPU_PATH") == "1" else "gpu"
    if device == "cpu":
        flags = flags | ONE_PASS.get(preset, {})

    def goes_on(scalars: dict[str, float]) -> bool:
        speeds.append(scalars["steps_per_second"])
        return len(speeds) % iterations > 0

    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        options = {"config": preset, "device": device, "logdir": Path(folder, "run"), **flags}
        run = tf_curiosity.train(algorithm, callback=goes_on, **options)
        tf_curiosity.resume(run, callback=goes_on)
        tf_curiosity.export(run, Path(folder, "export"))
        record = json.loads((run / "run.json").read_text())
    # The first iteration of each start compiles.
    steady = [speed for index, speed in enumerate(speeds) if index % iterations] or speeds
    return record | {"speed": statistics.median(steady)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="*", default=list(PRESETS), help=", ".join(PRESETS))
    parser.add_argument("--iterations", type=int, default=2, help="before resuming, and after")
    parser.add_argument("--alone", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.alone:
        print(json.dumps(check(*options.presets, options.iterations)))
        return

    record, failures = None, 0
    for preset in options.presets:  # Each has a process, so that a crash ends only that one.
        command = [
            sys.executable,
            __file__,
            preset,
            f"--iterations={options.iterations}",
            "--alone",
        ]
        started = time.monotonic()
        ended = subprocess.run(command, capture_output=True, text=True)
        if ended.returncode:
            failures += 1
            cause = "".join(ended.stderr.strip().splitlines()[-1:])[:200]
            outcome = f"FAILED with status {ended.returncode}: {cause}"
        else:
            record = json.loads(ended.stdout)
            outcome = f"ok {record['speed']:9,.0f} steps/s"
        print(f"{preset:26}{time.monotonic() - started:6.0f} s  {outcome}", flush=True)
    print(platform.platform())
    if record:
        print(record["device"], *(f"{k} {x}" for k, x in record["versions"].items()), sep=", ")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
