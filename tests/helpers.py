"""What the tests of whole runs share."""

import contextlib
import csv
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.commands.agents import read_settings, restore_agent
from tf_curiosity.config import flagfiles
from tf_curiosity.config.flags import Flags, from_keywords
from tf_curiosity.runs.folder import RunFolder

PROGRAM = [sys.executable, "-m", "tf_curiosity"]
NOISE = "tests.tasks:Noise-v0"
SMALL_RND = {"num_env": 4, "nminibatches": 1, "nsteps": 4, "warmup_steps": 0}

# The shared tests run on every algorithm's tiny preset, and on these other forms of it.
_OTHER_FORMS = {
    "rnd_cartpole": ("rnd", {"env": "CartPole-v1", "policy": "cnn"}),
    **{
        f"{name}_cartpole": (name, {"env": "CartPole-v1"})
        for name in ("bottleneck", "action_balance", "multi_head")
    },
    "rnd_cnn_dynamics": ("rnd", {"policy": "cnn", "dynamics_bonus": 1}),
    "rnd_bfloat16": ("rnd", {"policy": "cnn", "precision": "bfloat16"}),
    "rnd_pendulum": ("rnd", {"env": "Pendulum-v1"}),
    "rnd_meta_rl": ("rnd", {"meta_rl": 1}),
    "rnd_meta_rl_legacy": (
        "rnd",
        {"meta_rl": 1, "meta_rl_timing": "legacy", "policy": "cnn", "env": "Pendulum-v1"},
    ),
    "rnd_step_prediction": ("rnd", {"step_prediction": 1, "step_network": "trained"}),
    "bottleneck_gru": ("bottleneck", {"env": "CartPole-v1", "policy": "rnn"}),
    "action_balance_legacy": (
        "action_balance",
        {"env": "CartPole-v1", "policy": "rnn", "legacy": 1},
    ),
    "multi_head_gru": (
        "multi_head",
        {"env": "Pendulum-v1", "policy": "rnn", "rnd_mask_type": "prog", "nminibatches": 1},
    ),
    "multi_head_counts": ("multi_head", {"rnd_type": "oracle", "indep_rnd": 1, "indep_policy": 0}),
    "multi_head_dynamics": ("multi_head", {"env": "FrozenLake-v1", "dynamics_bonus": 1}),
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
        {"env": "PointEnv-v0", "normalize_obs": 1, "normalize_reward": 1},
    ),
    "td3_legacy": ("td3", {"legacy": 1}),
    "dqn_breakout": (
        "dqn",
        {"env": "BreakoutNoFrameskip-v4", "qf.dueling": 1, "qf.hidden_sizes": 16, "n_epochs": 8}
        | {"atari_episodes": "lives"},
    ),
    "vpg_lake": ("vpg", {"env": "FrozenLake-v1", "baseline": "ContinuousMLPBaseline"}),
    "ppo_normalised_pendulum": (
        "ppo",
        {"env": "Pendulum-v1", "normalize": 1, "normalize_obs": 1, "normalize_reward": 1}
        | {"entropy_method": "max", "center_adv": 0, "stop_entropy_gradient": 1}
        | {"policy_ent_coeff": 0.1, "baseline": "GaussianMLPBaseline"},
    ),
    "trpo_soft": ("trpo", {"kl_constraint": "soft", "optimizer.max_opt_itr": 2}),
    "trpo_sliced": ("trpo", {"optimizer.subsample_factor": 0.7, "optimizer.num_slices": 2}),
    "reps_pictures": ("reps", {"env": "NoisyTV-v0"}),
    "te_ppo_legacy": ("te_ppo", {"legacy": 1, "mode": "vanilla", "policy.adaptive_std": 1}),
    "ppo2_normalised_pendulum": (
        "ppo2",
        {
            "env": "Pendulum-v1",
            "vec_normalize": 1,
            "value_network": "copy",
            "lr_schedule": "linear",
        },
    ),
    "ppo2_breakout": (
        "ppo2",
        {"env": "BreakoutNoFrameskip-v4", "network": "cnn_small", "num_timesteps": 384},
    ),
    "ppo2_lstm": ("ppo2", {"network": "lstm", "nlstm": 8, "layer_norm": 1}),
    "ppo2_cnn_lstm": ("ppo2", {"env": "NoisyTV-v0", "network": "cnn_lstm", "nlstm": 8}),
    "rnd_multi_binary": (
        "rnd",
        {"env": NOISE, "env_kwargs": '{"actions": "binary"}', "meta_rl": 1},
    ),
    "ppo2_float64": ("ppo2", {"env": NOISE, "env_kwargs": '{"dtype": "f8"}', "vec_normalize": 1}),
    "ppo2_multi_discrete": ("ppo2", {"env": NOISE, "env_kwargs": '{"actions": "multi"}'}),
    "ppo2_multi_binary": ("ppo2", {"env": NOISE, "env_kwargs": '{"actions": "binary"}'}),
    "ppo2_evaluated": (
        "ppo2",
        {"env": "FrozenLake-v1", "eval_env": "FrozenLake-v1", "env_workers": 1, "layer_norm": 1},
    ),
    "actor_critic_ppo": ("actor_critic", {"algo": "ppo", "env": "FrozenLake-v1", "batch_size": 6}),
    "actor_critic_acktr": ("actor_critic", {"algo": "acktr", "env": "Pendulum-v1", "kfac.tf": 4}),
    "actor_critic_breakout": (
        "actor_critic",
        {"algo": "acktr", "env": "BreakoutNoFrameskip-v4", "num_steps": 11, "num_timesteps": 264},
    ),
    "actor_critic_latent": (
        "actor_critic",
        {"policy": "MLPPolicySeparate", "model": 1, "env": "Pendulum-v1"},
    ),
    "actor_critic_pixels": (
        "actor_critic",
        {"policy": "CNNContinuousPolicySeparate", "env": "Pendulum-v1", "num_timesteps": 320},
    ),
    "actor_critic_volumes": (
        "actor_critic",
        {"policy": "CNN3ContinuousPolicySeparate", "env": "NoisyTV-v0", "num_timesteps": 320},
    ),
    "ddpg_two_points": ("ddpg", {"env": "PointEnv-v0", "tasks": '[{}, {"goal": [0, 1]}]'}),
}
VARIANTS = {name: (name, {}) for name in ALGORITHMS} | _OTHER_FORMS

CLOCK_COLUMNS = {
    "steps_per_second",
    "tps",
    "fps",
    "misc/time_elapsed",
    "ups",
    "total_secs",
    "time_elapsed",
    "wait_step",
    "wait_update",
    "wait_policy_inference",
    "mem_available",
}


def slow(*values):
    """Parameters for `make test-slow` alone."""
    rows = (value if isinstance(value, tuple) else [value] for value in values)
    return [pytest.param(*row, marks=pytest.mark.slow) for row in rows]


def tiny(variant, **flags):
    """A variant's algorithm, and its keywords for `train`."""
    algorithm, own = VARIANTS[variant]
    return algorithm, {"config": f"{algorithm}_tiny", "checkpoint_seconds": 0} | own | flags


def tiny_settings(algorithm, **flags):
    assignments = flagfiles.expand(from_keywords({"config": f"{algorithm}_tiny"} | flags))
    return Flags(ALGORITHMS[algorithm].settings_class).parse(assignments)


def warnings_of(algorithm, **flags):
    settings = tiny_settings(algorithm, **flags)
    spaces = settings.environment().spaces()
    return "\n".join(settings.flags_without_effect(spaces) + settings.warnings(spaces))


def corrections_of(algorithm, **flags):
    settings = tiny_settings(algorithm, **flags)
    return settings.corrections(settings.environment().spaces())


@contextlib.contextmanager
def tiny_loop(algorithm, **flags):
    """An agent and its loop, after the warm-up. CartPole is quick to compile for."""
    settings = tiny_settings(algorithm, **{"env": "CartPole-v1"} | flags)
    assembly = ALGORITHMS[algorithm].assembly()
    agent = assembly.build_agent(settings, settings.environment().spaces())
    with assembly.open_loop(settings, agent) as loop:
        list(loop.warm_up())
        yield agent, loop


def as_arguments(flags):
    return [f"--{name}={value}" for name, value in flags.items()]


def start_training(variant, **flags):
    algorithm, flags = tiny(variant, **flags)
    return start("train", algorithm, *as_arguments(flags))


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


def kill(process):
    """Whether it was still running. Its workers must end with it."""
    workers = process.children(recursive=True)
    process.kill()
    process.communicate()
    wait_until(lambda: all(map(is_gone, workers)), seconds=10)
    return process.returncode == -signal.SIGKILL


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


def imported_agent(run):
    folder = RunFolder(run)
    settings = read_settings(folder)
    return restore_agent(folder, settings, settings.environment().spaces(), folder.snapshot(0))


def made_up_run(path, values, algorithm="ppo2", every=100, **flags):
    """A run folder that logged those returns, or those columns, and was never trained."""
    columns = values if isinstance(values, dict) else {"episode_return": values}
    with RunFolder(path).create(algorithm, flagfiles.dumps(tiny_settings(algorithm, **flags))):
        rows = enumerate(zip(*columns.values(), strict=True), 1)
        lines = [["env_steps", *columns], *([every * number, *row] for number, row in rows)]
        (path / "progress.csv").write_text("".join(f"{','.join(map(str, x))}\n" for x in lines))
    return path
