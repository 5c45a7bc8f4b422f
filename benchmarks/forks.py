"""RND's forks on Atari: the time of a step beside plain RND's, or 20 iterations of each."""

import argparse
import contextlib
import os
import statistics
import time
from pathlib import Path

import tf_curiosity
from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.config.flags import Flags, from_keywords
from tf_curiosity.process.machine import start_tensorflow

FORKS = {
    "meta_rl": ("rnd", {"meta_rl": 1}),
    "step_prediction": ("rnd", {"step_prediction": 1}),
    "bottleneck": ("bottleneck", {}),
    "multi_head": ("multi_head", {"num_agents": 4, "indep_rnd": 1}),
    "action_balance": ("action_balance", {"action_balance_coef": 1}),
}
SAME_SETTINGS = {
    "env": "MontezumaRevengeNoFrameskip-v4",
    "policy": "cnn",
    "num_env": 16,
    "proportion_of_exp_used_for_predictor_update": 1,
    "warmup_steps": 128,
}
SHORT_RUNS = {
    "meta_rl": {"config": "rnd_meta_rl", "env": "BreakoutNoFrameskip-v4"},
    "step_prediction": {"config": "rnd_step_prediction", "legacy": 1},
    "bottleneck": {},
    "multi_head": {"config": "multi_head_montezuma", "gate_score": -1},
    "action_balance": {"config": "action_balance_montezuma", "legacy": 1},
}


def compare_speeds(rounds: int) -> None:
    """The loops take turns, so that a noisy machine slows all alike."""
    start_tensorflow()
    with contextlib.ExitStack() as stack:
        loops = {}
        timed = {"rnd": ("rnd", {})} | FORKS
        del timed["action_balance"]  # table.py times it.
        for name, (algorithm, own) in timed.items():
            flags = Flags(ALGORITHMS[algorithm].settings_class)
            assembly = ALGORITHMS[algorithm].assembly()
            settings = flags.parse(from_keywords(SAME_SETTINGS | own))
            agent = assembly.build_agent(settings, settings.environment().spaces())
            loops[name] = stack.enter_context(assembly.open_loop(settings, agent))
            list(loops[name].warm_up())
            loops[name].iterate()  # This compiles.
        seconds = {name: [] for name in loops}
        for _ in range(rounds):
            for name, loop in loops.items():
                started = time.perf_counter()
                loop.iterate()
                seconds[name].append(time.perf_counter() - started)
    for name, own in seconds.items():
        ratio = statistics.median(own) / statistics.median(seconds["rnd"])
        print(f"{name:16}{ratio:5.2f} times RND's; seconds: {' '.join(f'{x:.1f}' for x in own)}")


def train_briefly(folder: Path, names: list[str]) -> None:
    for name in names:
        flags = {"num_env": 4, "warmup_steps": 640, "num_timesteps": 20 * 4 * 128} | SHORT_RUNS[
            name
        ]
        tf_curiosity.train(FORKS[name][0], **flags, logdir=folder / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="timed iterations of each")
    parser.add_argument("--train", type=Path, help="train into this folder, and time nothing")
    parser.add_argument(
        "--only", nargs="+", choices=FORKS, default=list(FORKS), help="with --train"
    )
    options = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    if options.train:
        train_briefly(options.train, options.only)
    else:
        compare_speeds(options.rounds)


if __name__ == "__main__":
    main()
