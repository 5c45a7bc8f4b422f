"""What the tests of whole runs share."""

import csv
import subprocess
import sys
import time

import numpy as np
import psutil

from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.runs.folder import RunFolder

PROGRAM = [sys.executable, "-m", "tf_curiosity"]

# The shared tests run on every algorithm's tiny preset, and on these other forms of it.
_OTHER_FORMS = {
    "rnd_cnn_dynamics": ("rnd", {"policy": "cnn", "dynamics_bonus": 1}),
    "rnd_pendulum": ("rnd", {"env": "Pendulum-v1"}),
    "curiosity_idf": ("curiosity", {"feat_learning": "idf", "features_shared_with_policy": 1}),
    "curiosity_vaesph": ("curiosity", {"feat_learning": "vaesph"}),
    "curiosity_vaenonsph": ("curiosity", {"feat_learning": "vaenonsph", "env": "NoisyTV-v0"}),
    "curiosity_pix2pix": ("curiosity", {"feat_learning": "pix2pix", "nminibatches": 1}),
    "curiosity_ragged_lake": ("curiosity", {"env": "FrozenLake-v1", "envs_per_process": 5}),
    "curiosity_own_bonus": (
        "curiosity",
        {"env": "CartPole-v1", "bonus": "examples.your_own_bonus:Autoencoder"},
    ),
    "ddpg_normalised_point": (
        "ddpg",
        {"env": "PointEnv-v0", "normalize_obs": 1, "normalize_reward": 1, "ou_noise": "per_env"},
    ),
    "td3_corrected": ("td3", {"delay_by": "step", "start_critics": "distinct"}),
    "dqn_breakout": (
        "dqn",
        {"env": "BreakoutNoFrameskip-v4", "qf.dueling": 1, "qf.hidden_sizes": 16, "n_epochs": 8},
    ),
}
VARIANTS = {name: (name, {}) for name in ALGORITHMS} | _OTHER_FORMS

CLOCK_COLUMNS = {
    "steps_per_second",
    "tps",
    "ups",
    "total_secs",
    "time_elapsed",
    "wait_step",
    "wait_update",
    "wait_policy_inference",
    "mem_available",
}


def tiny(variant, **flags):
    """A variant's algorithm, and its keywords for `train`."""
    algorithm, own = VARIANTS[variant]
    return algorithm, {"config": f"{algorithm}_tiny", "checkpoint_seconds": 0} | own | flags


def start_training(variant, **flags):
    algorithm, flags = tiny(variant, **flags)
    return start("train", algorithm, *(f"--{name}={value}" for name, value in flags.items()))


def start(*arguments):
    return psutil.Popen(
        [*PROGRAM, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.002)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def results(run):
    """A run's logs without the columns that depend on the clock."""
    rows = read_rows(run / "progress.csv")
    progress = [{k: v for k, v in row.items() if k not in CLOCK_COLUMNS} for row in rows]
    return progress, read_rows(run / "episodes.csv")


def weights(run, step=None):
    return RunFolder(run).snapshot(step)["weights"]


def assert_same_run(run, other):
    assert results(run) == results(other)
    np.testing.assert_equal(weights(run), weights(other))


def files_under(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
