"""Several ranks. Those that train are real processes."""

import contextlib
import functools
import json
import os
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

import tf_curiosity
from tests.helpers import (
    PROGRAM,
    assert_same_run,
    is_gone,
    kill,
    read_rows,
    start_training,
    tiny,
    tiny_settings,
    wait_until,
)
from tf_curiosity.algorithms.seeds import env_seeds, rank_generator
from tf_curiosity.errors import RankLostError, RunError, UserError
from tf_curiosity.maths.moments import Moments, mean_and_variance, standardised
from tf_curiosity.process.ranks import Ranks, among, ranks
from tf_curiosity.runs.archives import Archives
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.training.distributed import local_ranks
from tf_curiosity.training.distributed.launching import on_ranks
from tf_curiosity.training.distributed.links import Link

TWO = {"num_ranks": 2, "max_episode_steps": 11}


class Pretended(Ranks):
    """One of several, whose gathers give prepared answers with its own value in its place."""

    def __init__(self, index, count, *answers):
        self.index, self.count, self._answers = index, count, iter(answers)

    def gather(self, value):
        answer = list(next(self._answers))
        answer[self.index] = value
        return answer


def test_pooled_moments_are_those_of_all_samples():
    rng = np.random.default_rng(0)
    for count in 2, 3, 8:
        earlier, *further = (rng.normal(100, n + 1, (5 + n, 3)) for n in range(count + 1))
        before = Moments.of(earlier)
        own = [before.merge(Moments.of(each)) for each in further]
        with among(Pretended(0, count, own, [[x[:5].mean(), x[:5].var()] for x in further])):
            pooled, of_equal_parts = own[0].pooled(before), mean_and_variance(further[0][:5])
        for found, expected in zip(pooled, Moments.of(np.vstack([earlier, *further])), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-4)
        everything = np.array([each[:5] for each in further])
        np.testing.assert_allclose(of_equal_parts, (everything.mean(), everything.var()))


def test_advantages_are_standardised_over_all_ranks():
    own, other = np.array([0.0, 2.0]), np.array([6.0, 8.0])
    with among(Pretended(0, 2, [None, [other.mean(), other.var()]])):
        np.testing.assert_allclose(standardised(own), np.array([-4, -2]) / 10**0.5)


def test_each_rank_has_seeds_of_its_own():
    seeds, draws = [], set()
    for index in range(3):
        with among(Pretended(index, 3)):
            seeds += [*env_seeds(2, 4), *env_seeds(2, 4, group=1)]
            draws.add(rank_generator(7).random())
    assert (len(set(seeds)), len(draws)) == (24, 3)
    assert seeds[8] == 20_000 + 1 + 4  # the original's first of rank 1


def on_threads(count, job):
    def play(link):
        with contextlib.closing(link):
            return job(link)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(play, Link.between(count)))


@pytest.mark.parametrize("count", [2, 3, 5])
def test_linked_ranks_get_every_message_and_the_same_mean(count):
    rng = np.random.default_rng(count)
    # The longest of each is more than a pipe, or the shared memory, holds at once.
    messages = [rng.bytes(size) for size in [0, 10**6, 3, 0, 1][:count]]
    tables = [rng.random((count, size), np.float32) for size in (1, 2**20 + 1, 2**19, 7)]

    def job(link):
        return link.exchange(messages[link.index]), [link.mean(each[link.index]) for each in tables]

    for received, means in on_threads(count, job):
        assert received == messages
        for mean, table in zip(means, tables, strict=True):
            np.testing.assert_array_equal(
                mean, functools.reduce(np.add, table) / count, strict=True
            )


@pytest.mark.parametrize("leaver", [0, 2])
def test_no_linked_rank_waits_for_one_that_has_left(leaver):
    def job(link):
        if link.index != leaver:
            with pytest.raises((EOFError, OSError)):
                link.mean(np.ones(3))
        return link.is_broken

    assert on_threads(3, job) == [index != leaver for index in range(3)]


def ranks_of(parent, count=2):
    """In their order, once each leads a session of its own."""

    def leaders():
        return [child for child in parent.children() if os.getsid(child.pid) == child.pid]

    wait_until(lambda: len(leaders()) == count)
    return sorted(leaders(), key=lambda child: (child.create_time(), child.pid))


def test_a_rank_that_dies_as_it_starts_is_named(tmp_path):
    parent = start_training("ppo2", logdir=tmp_path, **TWO)
    first, second = ranks_of(parent)
    second.kill()
    assert parent.communicate(timeout=60) == ("", "error: rank 1 died; try again.\n")
    assert (parent.returncode, is_gone(first)) == (1, True)


def test_ctrl_c_as_the_ranks_start_is_quiet(tmp_path):
    parent = start_training("ppo2", logdir=tmp_path, **TWO)
    wait_until(lambda: len(parent.children()) >= 2)  # The first is multiprocessing's own.
    time.sleep(0.1)  # Python has started there, and imports.
    os.killpg(parent.pid, signal.SIGINT)
    assert (parent.communicate(timeout=60), parent.returncode) == (("", ""), 130)


def test_a_frozen_rank_is_named(tmp_path, monkeypatch):
    watch = local_ranks._watch

    def freeze_and_watch(started, *rest):
        os.kill(started[1].process.pid, signal.SIGSTOP)
        return watch(started, *rest)

    monkeypatch.setattr(local_ranks, "_watch", freeze_and_watch)
    monkeypatch.setattr(local_ranks, "_TICKS_FROZEN", 2)
    with pytest.raises(RunError, match="rank 1 is frozen; try again"):
        train("ppo2", tmp_path)


def averages_that_race():
    """Each rank has another of its inputs ready first."""
    import tensorflow as tf

    def late(value):
        def wait(seconds):
            time.sleep(float(seconds))
            return np.full(3_000_001, value * (ranks().index + 1), np.float32)

        seconds = 0.05 * ((value + ranks().index) % 3)
        return tf.ensure_shape(tf.numpy_function(wait, [seconds], tf.float32, False), [3_000_001])

    def step(scale):
        means = [ranks().average([scale * late(value), scale])[0] for value in (1, 2, 3)]
        return tf.stack([[tf.reduce_min(each), tf.reduce_max(each)] for each in means])

    steps = tf.function(lambda: tf.map_fn(step, tf.constant([1.0, 10.0])), autograph=False)
    return ranks().gather(steps().numpy())


@pytest.mark.slow
def test_averages_in_one_graph_are_not_mixed_up(tmp_path, monkeypatch):
    monkeypatch.setattr("tf_curiosity.training.distributed.local_ranks._serve", serve_with_threads)
    found = on_ranks(tiny_settings("ppo2", num_ranks=3), RunFolder(tmp_path), averages_that_race)
    expected = 2 * np.multiply.outer([1, 10], [[1, 1], [2, 2], [3, 3]])
    np.testing.assert_array_equal(found, [expected] * 3)


def serve_with_threads(*arguments):
    """As on a machine with cores to spare."""
    signal.alarm(200)  # Ranks that are out of step may wait for ever.
    tf_curiosity.process.machine.usable_cores = lambda: 4
    local_ranks._serve(*arguments)


def leave_early(error):
    import tensorflow as tf

    if ranks().index == 0:
        tf.function(lambda: ranks().average([tf.ones(3)]), autograph=False)()
    elif error:
        raise error


@pytest.mark.slow
@pytest.mark.parametrize("error", [UserError("the cause"), None], ids=["fails", "returns"])
def test_the_cause_is_reported_and_not_the_loss_of_a_rank(error, tmp_path, capfd):
    settings, job = tiny_settings("ppo2", num_ranks=2), functools.partial(leave_early, error)
    with pytest.raises(UserError if error else RankLostError):
        on_ranks(settings, RunFolder(tmp_path), job)
    assert capfd.readouterr().err == ""


def test_a_checkpoint_counts_only_with_every_ranks_part(tmp_path, capsys):
    run, rest = RunFolder(tmp_path), {"settings": {}, "weights": {}, "loop": {}}
    for step in 1, 2:
        with among(Pretended(0, 2, *[[None, None]] * 2)):
            run.save_checkpoint(step, rest | {"env_steps": step, "of": "chief"})
    for step in 1, 3:
        with among(Pretended(1, 2, *[[None, None]] * 2)):
            run.save_checkpoint(step, rest | {"env_steps": step, "of": "other"})
    for index, name in enumerate(["chief", "other"]):
        with among(Pretended(index, 2, [True, False], [True, True])):
            assert run.checkpoint_to_resume() == rest | {"env_steps": 1, "of": name, "ranks": 2}
    assert "all ranks go back" in capsys.readouterr().err


def train(variant, logdir, **flags):
    algorithm, flags = tiny(variant, logdir=logdir, **TWO | flags)
    return tf_curiosity.train(algorithm, **flags)


def parts(run, rank):
    folder = RunFolder(run).checkpoints
    return folder.load_newest(), Archives(folder.path / f"rank_{rank}").load(folder.steps()[-1])


def assert_ranks_agree(run, but=(), rank=1):
    chief, other = parts(run, rank)
    own = {name for name in chief["weights"] if any(word in name for word in but)}
    for name in chief["weights"].keys() - own:
        np.testing.assert_array_equal(chief["weights"][name], other["weights"][name], name)
    seen = [each["loop"]["collector"]["observations"] for each in (chief, other)]
    assert not np.array_equal(*seen)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "fate", "cause"),
    [
        ("rnd_cartpole", signal.SIGKILL, "died"),
        ("ppo2_normalised_pendulum", signal.SIGSTOP, "is frozen"),
    ],
)
def test_two_ranks_stay_equal_and_survive_a_loss(variant, fate, cause, tmp_path):
    whole, run = train(variant, tmp_path / "whole", num_timesteps=4000), tmp_path / "killed"
    assert_ranks_agree(whole)
    steps = [int(row["step"]) for row in read_rows(whole / "episodes.csv")]
    assert steps == sorted(steps)
    assert sum(int(row["length"]) for row in read_rows(whole / "episodes.csv")) > 3800

    parent = start_training(variant, logdir=run, num_timesteps=4000, **TWO)
    wait_until(lambda: len(read_rows(run / "progress.csv")) >= 2)
    family = parent.children(recursive=True)
    ranks_of(parent)[1].send_signal(fate)
    (error,) = parent.communicate(timeout=60)[1].splitlines()
    assert (parent.returncode, error.split(";")[0]) == (1, f"error: rank 1 {cause}")
    wait_until(lambda: all(map(is_gone, family)), seconds=10)

    assert_same_run(tf_curiosity.resume(run), whole)


@pytest.mark.slow
def test_three_ranks_open_no_port_and_a_kill_leaves_nothing(tmp_path, monkeypatch):
    run, temporary = tmp_path / "run", tmp_path / "tmp"
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    parent = start_training("ppo2", logdir=run, num_timesteps=10**9, num_ranks=3, env_workers=1)
    wait_until(lambda: len(read_rows(run / "progress.csv")) >= 3)
    family = [parent, *parent.children(recursive=True)]
    addresses = [each.laddr for one in family for each in one.net_connections("all") if each.laddr]
    mapped = {each.path for one in family for each in one.memory_maps()}
    assert kill(parent)
    assert len(family) >= 7
    assert addresses == []
    shared = [Path(path) for path in mapped if path.startswith("/dev/shm")]
    assert [*filter(Path.exists, shared), *temporary.iterdir()] == []
    for rank in 1, 2:
        assert_ranks_agree(run, rank=rank)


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
@pytest.mark.parametrize(
    ("moment", "rank", "stop"),
    [
        ("starting", None, signal.SIGTERM),
        ("starting", 1, signal.SIGTERM),
        ("training", None, signal.SIGTERM),
        ("training", 1, signal.SIGTERM),
        ("training", 1, signal.SIGINT),
    ],
)
def test_a_signal_to_any_process_stops_all_at_any_moment(moment, rank, stop, tmp_path):
    parent = start_training("ppo2", logdir=tmp_path, num_timesteps=10**9, **TWO)
    started = ranks_of(parent)
    wait_until(lambda: moment == "starting" or read_rows(tmp_path / "progress.csv"))
    (parent if rank is None else started[rank]).send_signal(stop)
    printed, errors = parent.communicate(timeout=60)
    assert (parent.returncode, "Saved at step" in printed) == (128 + stop, moment == "training")
    assert all(line.startswith("Stopping") for line in errors.splitlines() if line)


def two_free_ports():
    """And the id of a job that would get them. Tests that run side by side start elsewhere."""
    for job in range(os.getpid() % 400, 500):
        ports = [20_000 + 20 * job + each for each in range(2)]
        with contextlib.suppress(OSError):
            for port in ports:
                socket.create_server(("127.0.0.1", port)).close()
            return ports, job
    raise AssertionError("no free ports")


def by_tf_config(rank, ports, job):
    workers = [f"127.0.0.1:{port}" for port in ports]
    config = {"cluster": {"worker": workers}, "task": {"type": "worker", "index": rank}}
    return {"TF_CONFIG": json.dumps(config)}


def by_slurm(rank, ports, job):
    """Task 0 has not the first address, as under an arbitrary distribution."""
    step = {"STEP_NUM_TASKS": 2, "STEP_NODELIST": "127.0.0.1", "STEP_TASKS_PER_NODE": 2}
    task = {"JOB_ID": job, "PROCID": rank, "NODEID": 0, "LOCALID": 1 - rank}
    return {f"SLURM_{name}": str(value) for name, value in (step | task).items()}


@contextlib.contextmanager
def cluster_of_two(*arguments, variables=by_tf_config):
    free = two_free_ports()
    popen = functools.partial(
        psutil.Popen, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    processes = [
        popen([*PROGRAM, *arguments], env=os.environ | variables(rank, *free)) for rank in range(2)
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


@pytest.mark.slow
def test_slurms_tasks_give_the_run_of_local_ranks(tmp_path):
    local, run = train("ppo2", tmp_path / "local"), tmp_path / "slurm"
    flags = "--config=ppo2_tiny", "--max_episode_steps=11", f"--logdir={run}", "--cluster=slurm"
    with cluster_of_two("train", "ppo2", *flags, variables=by_slurm) as processes:
        (printed, notice), of_other = (process.communicate(timeout=120) for process in processes)
    assert ("Finished" in printed, "opens a port" in notice, of_other) == (True, True, ("", ""))
    assert_same_run(run, local)
    assert "--cluster" not in (run / "flags.cfg").read_text()
