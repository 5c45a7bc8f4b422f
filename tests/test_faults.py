"""Real faults in real runs: nothing is lost, and one line tells the cause."""

import os
import random
import resource
import shlex
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest

import tf_curiosity
from tests.helpers import (
    NOISE,
    PROGRAM,
    assert_same_run,
    kill,
    read_rows,
    slow,
    start,
    start_training,
    tiny,
    tiny_settings,
    wait_until,
    weights,
)
from tf_curiosity.config import flagfiles
from tf_curiosity.envs.faults import hangs_reported
from tf_curiosity.envs.vector import VectorEnv
from tf_curiosity.process.machine import ONEDNN
from tf_curiosity.runs import archives
from tf_curiosity.runs.folder import RunFolder


def rows_of(run):
    return len(read_rows(run / "progress.csv"))


def assert_resumes_exactly(variant, run):
    steps = RunFolder(run).checkpoints.steps()[-1] + 100
    flags = {"config": run / "flags.cfg", "logdir": run.parent / "whole", "num_timesteps": steps}
    whole = tf_curiosity.train(tiny(variant)[0], **flags)
    assert_same_run(tf_curiosity.resume(run, num_timesteps=steps), whole)
    assert not list(run.rglob("*.partial"))


@pytest.mark.slow
@pytest.mark.parametrize(("variant", "kills"), [("rnd_cartpole", 15), ("dqn", 15), ("te_ppo", 4)])
def test_a_run_killed_again_and_again_resumes_exactly(variant, kills, tmp_path):
    """First while it starts, then in its warm-up, then at random moments and inside writes."""
    run, moments, shared = tmp_path / "killed", random.Random(0), set(Path("/dev/shm").iterdir())
    process = start_training(variant, num_timesteps=10**6, logdir=run)
    wait_until((run / "flags.cfg").exists)
    assert kill(process)
    for count in range(1, kills):
        process = start("resume", run)
        word = "Training:" if count > 1 else "Planned"
        assert any(line.startswith(word) for line in process.stdout)
        time.sleep(moments.uniform(0, 0.3))
        if count % 3 == 0:
            wait_until(lambda: any(run.glob("checkpoints/*.partial")))
        assert kill(process)
    wait_until(lambda: set(Path("/dev/shm").iterdir()) <= shared, seconds=5)
    assert_resumes_exactly(variant, run)


CAUSES = {
    "raises": r"raised KeyError: 'a fault of the task' at .*tasks.py, line",
    "nan reward": r"reward that is not finite \(nan\)",
    "nan observation": "wrong observation .*no finite float32",
    "exits": r"raised SystemExit: 7",
    "hangs": "hangs.* --env_timeout=",
    "dies": r"worker process died \(Killed\)",
}
# A variant for each way in which environments are stepped.
STEPPERS = {"dqn": {}, "vpg": {}, "ppo2": {}, "ppo2 in workers": {"env_workers": 1}}


def faulty(stepper, fault):
    kwargs = f'{{"fault": "{fault}", "healthy_steps": 40}}'
    timeout = 10 if STEPPERS[stepper] else 2  # Workers take a while to start.
    return {"env": NOISE, "env_kwargs": kwargs, "env_timeout": timeout} | STEPPERS[stepper]


@pytest.mark.parametrize(
    ("stepper", "fault"),
    [
        *(
            pytest.param(stepper, fault, marks=[] if quick else pytest.mark.slow)
            for stepper in STEPPERS
            for fault in CAUSES
            for quick in [stepper == "dqn" and fault in ("hangs", "nan reward")]
            if fault != "dies" or STEPPERS[stepper]
        )
    ],
)
def test_a_faulty_environment_stops_the_run_at_a_good_checkpoint(stepper, fault, tmp_path):
    algorithm, flags = tiny(stepper.split()[0], logdir=tmp_path, **faulty(stepper, fault))
    with pytest.raises(tf_curiosity.RunError, match=f"{CAUSES[fault]}.*curiosity resume") as raised:
        tf_curiosity.train(algorithm, **flags)
    saved = RunFolder(tmp_path).checkpoint_to_resume()["env_steps"]
    assert saved > 0
    assert f"after step {saved:,}:" in str(raised.value)


@pytest.mark.slow
def test_replaying_a_long_episode_is_no_hang():
    spec = tiny_settings("rnd", env=NOISE, env_kwargs={"fault": "slow"}).environment()
    with VectorEnv(spec, [0]) as envs:
        envs.reset()
        for _ in range(30):
            envs.step(np.array([0]))
        state = envs.get_state()
        with hangs_reported(0.5):
            envs.set_state(state)
        np.testing.assert_equal(envs.get_state(), state)


@pytest.mark.slow
def test_a_scripts_run_resumes_exactly_from_the_command_line(tmp_path):
    """A script that imports TensorFlow first gets other kernels, on some processors."""
    script = """
import tensorflow, tf_curiosity
for logdir, steps in ("run", 64), ("whole", 192):
    flags = {"env": "NoisyTV-v0", "policy": "cnn", "logdir": logdir, "num_timesteps": steps}
    tf_curiosity.train("rnd", config="rnd_tiny", **flags)
"""
    fresh = {"cwd": tmp_path, "env": {k: v for k, v in os.environ.items() if k != ONEDNN}}
    subprocess.run([sys.executable, "-c", script], check=True, **fresh)
    command = [*PROGRAM, "resume", "run", "--num_timesteps=192"]
    assert not subprocess.run(command, check=True, capture_output=True, **fresh).stderr
    assert_same_run(tmp_path / "run", tmp_path / "whole")


@pytest.mark.slow
def test_a_hang_that_cannot_be_interrupted_ends_the_process(tmp_path):
    process = start_training("dqn", logdir=tmp_path, **faulty("dqn", "deaf"))
    (line,) = process.communicate(timeout=120)[1].splitlines()
    assert process.returncode == 1
    assert (
        f"after step {RunFolder(tmp_path).checkpoints.steps()[-1]}: the environment hangs" in line
    )


@pytest.mark.parametrize(
    ("variant", "flags", "words"),
    [
        ("rnd_cartpole", {"lr": 1e30}, "opt_tot.*--lr"),
        ("dqn", {"qf_lr": 1e30}, "loss is no longer finite"),
        *slow(("vpg", {"optimizer.learning_rate": 9e37}, "no longer finite")),
    ],
)
def test_a_loss_that_is_not_finite_stops_the_run_before_it_saves(variant, flags, words, tmp_path):
    algorithm, flags = tiny(variant, logdir=tmp_path, **flags)
    with pytest.raises(tf_curiosity.RunError, match=rf"after step \d+.*{words}"):
        tf_curiosity.train(algorithm, **flags)
    assert all(np.isfinite(array).all() for array in weights(tmp_path).values())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("cat /dev/zero >> disk/ballast", "No space left on device"),
        ("mount --bind -o ro disk disk", "Read-only file system"),
    ],
    ids=["full", "read-only"],
)
def test_a_disk_that_fails_keeps_the_last_checkpoint(fault, words, tmp_path):
    """The disk is a tmpfs in a mount namespace of the test's own."""
    script = f"""
        mkdir disk && mount -t tmpfs -o size=8m tmpfs disk || exit 1
        {shlex.join(PROGRAM)} train td3 --config=td3_tiny --num_timesteps=1e6 \
            --checkpoint_seconds=0 --logdir=$PWD/disk/run 2> errors &
        while kill -0 $! && ! [ -s disk/run/progress.csv ]; do sleep 0.1; done
        while kill -0 $!; do {fault}; sleep 0.1; done
        wait $!
        echo $? > status
        cp -r disk/run run
    """
    namespace = ["unshare", "--map-root-user", "--mount", "bash", "-c", script]
    subprocess.run(namespace, cwd=tmp_path, check=True, timeout=120)
    (line,) = (tmp_path / "errors").read_text().splitlines()
    assert all(each in line for each in ("after step", "disk/run", words, "tf-curiosity resume"))
    assert (tmp_path / "status").read_text() == "1\n"
    assert_resumes_exactly("td3", tmp_path / "run")


@pytest.mark.slow
def test_a_live_run_is_read_but_not_written_by_others(tmp_path, refused):
    run, tag = tmp_path / "ma première run", '=SUM(1) "a"\n--lr=1 # b'
    process = start_training("dqn", num_timesteps=10**9, logdir=run, tag=tag)
    try:
        wait_until(lambda: rows_of(run) > 2)
        assert "another process" in refused("resume", run)
        assert "already holds a run" in refused("train", "dqn", f"--logdir={run}")
        for _ in range(300):
            assert RunFolder(run).snapshot(None)["weights"]
        for source in run, tf_curiosity.export(run, tmp_path / "export"):
            assert tf_curiosity.evaluate(source, episodes=1).lengths
        assert tf_curiosity.plot(run, tmp_path / "plot.png").stat().st_size
    finally:
        assert kill(process)
    moved = run.rename(tmp_path / "déplacée")
    assert_resumes_exactly("dqn", moved)
    assert [each.value for each in flagfiles.read(moved / "flags.cfg") if each.name == "tag"] == [
        tag
    ]


def test_a_reader_outlasts_the_pruning_of_what_it_had_listed(tmp_path, monkeypatch):
    folder, read = archives.Archives(tmp_path, keep=1), archives.read_state
    folder.save(1, {"step": 1})

    def read_too_late(path, upgrade):
        folder.save(2, {"step": 2})
        return read(path, upgrade)

    monkeypatch.setattr(archives, "read_state", read_too_late)
    assert folder.load_newest() == {"step": 2}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "flags"),
    [
        ("rnd", {"env": "NoisyTV-v0", "policy": "cnn", "nepochs": 1, "nminibatches": 1}),
        ("td3", {}),
        ("vpg", {}),
    ],
)
def test_memory_is_flat_over_a_thousand_iterations(variant, flags, tmp_path):
    flags = flags | {"num_timesteps": 10**9, "checkpoint_seconds": 1, "logdir": tmp_path}
    process = start_training(variant, **flags)

    def megabytes_at(row):
        """The least of a few readings, as a checkpoint takes some for a moment."""
        readings = []
        while len(readings) < 5:
            time.sleep(0.2)
            assert process.poll() is None
            if rows_of(tmp_path) >= row:
                readings.append(sum(p.memory_info().rss for p in [process, *process.children()]))
        return min(readings) / 1e6

    try:
        early = megabytes_at(300)
        late = megabytes_at(rows_of(tmp_path) + 1000)
    finally:
        assert kill(process)
    assert len(read_rows(tmp_path / "episodes.csv")) > 1000
    assert late - early < 15


def huge_arrays(path):
    with zipfile.ZipFile(path, "w") as archive, archive.open("index.npy", "w") as entry:
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(entry, header)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("train rnd --config=itself.cfg", "includes itself"),
        ("train rnd --num_env=10000000", "--num_env"),
        ("train rnd --num_env=60000 --nsteps=16000", "GB"),
        ("import rnd --weights=huge.npz", "huge.npz"),
        ("evaluate run", "declares more than it holds"),
    ],
)
def test_absurd_input_is_refused_in_little_time_and_memory(arguments, words, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    (tmp_path / "itself.cfg").write_text("--config=itself.cfg")
    huge_arrays(tmp_path / "huge.npz")
    with RunFolder(tmp_path / "run").create("rnd", "--env=CartPole-v1\n"):
        (tmp_path / "run" / "checkpoints").mkdir()
        huge_arrays(tmp_path / "run" / "checkpoints" / f"step_{0:012}.npz")
    command = [*PROGRAM, *arguments.split()]
    result = subprocess.run(command, cwd=tmp_path, preexec_fn=limit, capture_output=True, text=True)
    (line,) = result.stderr.splitlines()
    assert words in line
    assert result.returncode == 2
