"""Several ranks. Those that train are real processes, joined on loopback."""

import contextlib
import functools
import json
import os
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest

import tf_curiosity
from tests.helpers import (
    PROGRAM,
    assert_same_run,
    is_gone,
    read_rows,
    start_training,
    tiny,
    wait_until,
)
from tf_curiosity.algorithms.seeds import env_seeds, rank_generator
from tf_curiosity.config.cluster import Cluster, from_tf_config
from tf_curiosity.maths.moments import Moments, mean_and_variance
from tf_curiosity.ranks import Ranks, among
from tf_curiosity.runs.archives import Archives
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.training import launching

TWO = {"num_ranks": 2, "max_episode_steps": 11}


class Pretended(Ranks):
    """One of several, whose gathers give prepared answers."""

    def __init__(self, index, count, *answers):
        self.index, self.count, self._answers = index, count, iter(answers)

    def gather(self, value):
        return next(self._answers)


def test_pooled_moments_are_those_of_all_samples():
    rng = np.random.default_rng(0)
    for count in 2, 3, 8:
        earlier, *further = (rng.normal(100, n + 1, (5 + n, 3)) for n in range(count + 1))
        before = Moments.of(earlier)
        own = [before.merge(Moments.of(each)) for each in further]
        with among(Pretended(0, count, own, [[x[:5].mean(), x[:5].var()] for x in further])):
            pooled, of_equal_parts = own[0].pooled(before), mean_and_variance(further[0])
        for found, expected in zip(pooled, Moments.of(np.vstack([earlier, *further])), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-4)
        everything = np.array([each[:5] for each in further])
        np.testing.assert_allclose(of_equal_parts, (everything.mean(), everything.var()))


def test_each_rank_has_seeds_of_its_own():
    seeds, draws = [], set()
    for index in range(3):
        with among(Pretended(index, 3)):
            seeds += [*env_seeds(2, 4), *env_seeds(2, 4, group=1)]
            draws.add(rank_generator(7).random())
    assert (len(set(seeds)), len(draws)) == (24, 3)
    assert seeds[8] == 20_000 + 1 + 4  # the original's first of rank 1


def tf_config(addresses, index):
    return json.dumps(
        {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}}
    )


def test_tf_config_may_have_a_chief(monkeypatch):
    cluster = {"worker": ["b:1", "a:2"], "chief": ["a:1"]}
    config = {"cluster": cluster, "task": {"type": "worker", "index": 1}}
    monkeypatch.setenv("TF_CONFIG", json.dumps(config))
    assert from_tf_config() == Cluster(["a:1", "b:1", "a:2"], 2)
    assert from_tf_config().place_on_host == 1


def test_slurms_tasks_become_a_cluster(monkeypatch):
    step = {"NUM_TASKS": "4", "NODELIST": "n[08-09]", "TASKS_PER_NODE": "2(x2)"}
    for name, value in {f"STEP_{k}": v for k, v in step.items()}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    monkeypatch.setenv("SLURM_PROCID", "3")
    monkeypatch.setenv("SLURM_JOB_ID", "501")
    monkeypatch.setattr(launching, "_as_rank", lambda cluster, *_: cluster)
    addresses = ["n08:20020", "n08:20021", "n09:20020", "n09:20021"]
    assert tf_curiosity.train("rnd", config="rnd_tiny") == Cluster(addresses, 3)


@pytest.mark.parametrize(
    ("config", "arguments", "named"),
    [
        ("", ["ddpg", "--num_ranks=2"], "uses one device"),
        ("", ["rnd", "--num_ranks=5000"], "out of range"),
        ("{", ["rnd"], "TF_CONFIG is no cluster"),
        (tf_config(["127.0.0.1:1", "127.0.0.1:2"], 2), ["rnd"], "TF_CONFIG is no cluster"),
        (tf_config(["127.0.0.1:1", "127.0.0.1:2"], 0), ["rnd", "--num_ranks=3"], "has 2 ranks"),
    ],
)
def test_ranks_that_cannot_be_are_refused(config, arguments, named, refused, monkeypatch, tmp_path):
    monkeypatch.setenv("TF_CONFIG", config)
    assert named in refused("train", *arguments, f"--logdir={tmp_path}/run")
    assert not any(tmp_path.iterdir())


def test_a_checkpoint_counts_only_with_every_ranks_part(tmp_path, capsys):
    run = RunFolder(tmp_path)
    for step in 1, 2:
        with among(Pretended(0, 2, None, None)):
            run.save_checkpoint(step, {"env_steps": step, "of": "chief"})
    for step in 1, 3:
        with among(Pretended(1, 2, None, None)):
            run.save_checkpoint(step, {"env_steps": step, "of": "other"})
    for index, name in enumerate(["chief", "other"]):
        with among(Pretended(index, 2, [True, False], [True, True])):
            assert run.checkpoint_to_resume() == {"env_steps": 1, "of": name, "ranks": 2}
    assert "all ranks go back" in capsys.readouterr().err


def train(variant, logdir, **flags):
    algorithm, flags = tiny(variant, logdir=logdir, **TWO | flags)
    return tf_curiosity.train(algorithm, **flags)


def parts(run):
    folder = RunFolder(run).checkpoints
    return folder.load_newest(), Archives(folder.path / "rank_1").load(folder.steps()[-1])


def assert_ranks_agree(run, but=()):
    chief, other = parts(run)
    own = {name for name in chief["weights"] if any(word in name for word in but)}
    for name in chief["weights"].keys() - own:
        np.testing.assert_array_equal(chief["weights"][name], other["weights"][name], name)
    seen = [each["loop"]["collector"]["observations"] for each in (chief, other)]
    assert not np.array_equal(*seen)


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["rnd_cartpole", "ppo2_normalised_pendulum"])
def test_two_ranks_stay_equal_and_survive_a_kill(variant, tmp_path):
    whole, run = train(variant, tmp_path / "whole", num_timesteps=4000), tmp_path / "killed"
    assert_ranks_agree(whole)
    steps = [int(row["step"]) for row in read_rows(whole / "episodes.csv")]
    assert steps == sorted(steps)
    assert sum(int(row["length"]) for row in read_rows(whole / "episodes.csv")) > 3800

    parent = start_training(variant, logdir=run, num_timesteps=4000, **TWO)
    wait_until(lambda: len(read_rows(run / "progress.csv")) >= 2)
    family = parent.children(recursive=True)
    [rank for rank in parent.children() if rank.net_connections()][-1].kill()
    _, errors = parent.communicate(timeout=60)
    warning, error = errors.splitlines()
    assert (parent.returncode, "private network" in warning) == (1, True)
    assert error.startswith("error: rank 1 died")
    wait_until(lambda: all(map(is_gone, family)), seconds=10)

    assert_same_run(tf_curiosity.resume(run), whole)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "own"),
    [
        ("curiosity_ragged_lake", ()),
        ("bottleneck_cartpole", ["counter"]),
        ("action_balance_cartpole", ()),
        ("multi_head_cartpole", ["normaliser"]),
        ("ppo2_breakout", ()),
    ],
)
def test_each_algorithm_trains_on_two_ranks(variant, own, tmp_path):
    flags = {"env": "CartPole-v1"} if "lake" in variant else {}
    assert_ranks_agree(train(variant, tmp_path, **flags), but=own)


@pytest.mark.slow
def test_a_run_of_two_is_stopped_and_goes_on_with_one_and_with_two_again(tmp_path, capfd):
    parent = start_training("rnd_cartpole", logdir=tmp_path / "run", num_timesteps=10**9, **TWO)
    run = tmp_path / "run"
    wait_until(lambda: read_rows(run / "progress.csv"))
    os.killpg(parent.pid, signal.SIGINT)
    assert "Saved at step" in parent.communicate(timeout=60)[0]
    assert parent.returncode == 130

    step = RunFolder(run).checkpoints.steps()[-1]
    assert tf_curiosity.evaluate(tf_curiosity.export(run, tmp_path / "out"), episodes=1).returns
    tf_curiosity.resume(run, num_ranks=1, num_timesteps=step + 100)
    tf_curiosity.resume(run, num_ranks=2, num_timesteps=step + 400)
    assert capfd.readouterr().out.count("new episodes start") == 2
    assert_ranks_agree(run)
    for name, column in ("progress.csv", "env_steps"), ("episodes.csv", "step"):
        steps = [int(row[column]) for row in read_rows(run / name)]
        assert steps == sorted(steps)
        assert 0 <= RunFolder(run).checkpoints.steps()[-1] - steps[-1] < 2 * 4 * 11


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["joining", "training"])
def test_sigterm_stops_all_ranks_at_any_moment(moment, tmp_path):
    parent = start_training("ppo2", logdir=tmp_path, num_timesteps=10**9, **TWO)

    def listening():
        return [rank for rank in parent.children() if rank.net_connections()]

    wait_until(listening if moment == "joining" else lambda: read_rows(tmp_path / "progress.csv"))
    (parent if moment == "joining" else listening()[-1]).terminate()
    printed, errors = parent.communicate(timeout=60)
    assert (parent.returncode, "error" in errors) == (143, False)
    assert moment == "joining" or "Saved at step" in printed


@contextlib.contextmanager
def cluster_of_two(*arguments):
    addresses = launching._free_addresses(2)
    popen = functools.partial(
        psutil.Popen, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    processes = [
        popen([*PROGRAM, *arguments], env=os.environ | {"TF_CONFIG": tf_config(addresses, index)})
        for index in range(2)
    ]
    try:
        yield processes
    finally:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


@pytest.mark.slow
@pytest.mark.parametrize(("victim", "fate"), [(0, signal.SIGKILL), (1, signal.SIGSTOP)])
def test_in_a_cluster_the_others_stop_within_a_minute(victim, fate, tmp_path):
    flags = "--config=ppo2_tiny", "--checkpoint_seconds=0", f"--logdir={tmp_path}"
    with cluster_of_two("train", "ppo2", *flags, "--num_timesteps=1e9") as processes:
        wait_until(lambda: len(read_rows(tmp_path / "progress.csv")) >= 2)
        processes[victim].send_signal(fate)
        started, survivor = time.monotonic(), processes[1 - victim]
        errors = survivor.communicate(timeout=120)[1]
        assert time.monotonic() - started < 60
        assert survivor.returncode == 1
        assert errors.splitlines()[-1].startswith("error: another rank has stopped")

    total = RunFolder(tmp_path).checkpoints.steps()[-1] + 1000
    with cluster_of_two("resume", str(tmp_path), f"--num_timesteps={total}") as processes:
        printed = [process.communicate(timeout=120) for process in processes]
        assert [process.returncode for process in processes] == [0, 0]
    assert "Finished" in printed[0][0]
    assert printed[1] == ("", "")
    assert_ranks_agree(tmp_path)
