import json
import os
import signal
import subprocess
import sys
import time

import pytest

import tf_curiosity
from tests.helpers import (
    NOISE,
    assert_same_run,
    files_under,
    is_gone,
    kill,
    made_up_run,
    read_rows,
    start,
    wait_until,
)
from tf_curiosity import RunError, UserError
from tf_curiosity.bin.main import main
from tf_curiosity.commands import sweep as sweep_command
from tf_curiosity.config import flagfiles
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.studies.grid import parse_axis
from tf_curiosity.studies.local_jobs import Job, run_jobs
from tf_curiosity.studies.submitted_jobs import queued_runs

TINY = "sweep", "ppo2", "--config=ppo2_tiny"


@pytest.fixture
def pretend(tmp_path, monkeypatch):
    """Sweeps into `tmp_path` without training, and gives the settings that it would train."""
    trained = {}

    def train(algorithm, trials, *_):
        for run, settings in trials:
            trained[run.path.name] = settings
            if not run.exists():
                with run.create(algorithm, flagfiles.dumps(settings)):
                    run.checkpoints.save(settings.total_steps, {})
        return True

    def sweep(*flags, **keywords):
        trained.clear()
        if keywords:
            tf_curiosity.sweep("ppo2", config="ppo2_tiny", logdir=tmp_path, **keywords)
        else:
            assert main([*TINY, f"--logdir={tmp_path}", *flags]) == 0
        return trained

    monkeypatch.setattr(sweep_command, "_train_here", train)
    return sweep


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1e-3, 1e-6", ["1e-3", "1e-6"]),
        (",rnd,", ["", "rnd", ""]),
        ("[64,64],(32,),8", ["[64,64]", "(32,)", "8"]),
        ('{"a": [1, 2], "b": "},"},{}', ['{"a": [1, 2], "b": "},"}', "{}"]),
        ('"a,b=[",it\'s', ["a,b=[", "it's"]),
    ],
)
def test_values_may_hold_commas_or_nothing(text, values):
    assert parse_axis(f"Some-Flag={text}") == [("some_flag", value, "") for value in values]


def test_a_sweep_given_again_adds_only_what_is_new(pretend):
    first = pretend("--seeds=0,1", "--vary=lr=1e-3", "--vary", "gamma=0.9")
    assert list(first) == ["gamma=0.9,lr=0.001,seed=0", "gamma=0.9,lr=0.001,seed=1"]
    assert not pretend("--seeds=1,0", "--vary=gamma=.90", "--vary=lr=0.001", "--tag=free")
    more = pretend(seeds=range(1, 3), vary={"lr": [1e-3, 1e-4], "gamma": [0.9]})
    assert [(each.seed, each.lr) for each in more.values()] == [(1, 1e-4), (2, 1e-3), (2, 1e-4)]
    # The runs that it has are known by their settings, whichever flags are varied now.
    other = pretend("--seeds=0", "--lr=1e-3", "--gamma=0.9", "--vary=nsteps=16,8")
    assert list(other) == ["nsteps=8,seed=0"]


def test_a_longer_sweep_resumes_and_new_seeds_share_the_horizon(pretend):
    pretend("--seeds=0")
    longer = pretend("--seeds=0-1", "--num_timesteps=2560").values()
    assert [(each.num_timesteps, each.schedule_timesteps) for each in longer] == [(2560, 1280)] * 2
    assert not pretend("--seeds=0-1", "--num_timesteps=640")


def test_any_text_gives_a_safe_folder_of_its_own(pretend, tmp_path):
    tags = ["", "../../x", "..\\..\\x", "a b", "a_b", "é\n", "x" * 500, "x" * 501, "-", ",seed=1"]
    trained = pretend(seeds=[0], vary={"tag": tags})
    assert [each.tag for each in trained.values()] == tags
    assert all(name.isascii() and len(name) < 70 and (tmp_path / name).is_dir() for name in trained)
    assert not pretend(seeds=[0], vary={"tag": tags[::-1]})


def test_presets_and_json_objects_are_varied(pretend):
    kwargs = """--vary=env_kwargs={"a":1,"b":2},"""
    trained = pretend("--seeds=0", "--vary=config=ppo2_tiny,ppo2_quick", kwargs)
    assert [each.nsteps for each in trained.values()] == [16, 16, 128, 128]
    assert "config=ppo2_quick,env_kwargs=,seed=0" in trained
    vary = {"config": ["ppo2_quick"], "env_kwargs": [{"b": 2, "a": 1}, None]}
    assert not pretend(seeds=[0], vary=vary)


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--gamma=0.5"], "has --gamma=0.99, but this sweep has --gamma=0.5"),
        (["--gamma=0.5", "--seeds=7"], "has --gamma=0.99"),
        (["--num_timesteps=2560"], "cannot go on: --num_timesteps=2560 lies beyond"),
    ],
)
def test_conflicting_flags_change_nothing(flags, named, pretend, refused, tmp_path):
    pretend("--seeds=0", "--lr_schedule=linear")
    before = files_under(tmp_path)
    assert named in refused(*TINY, f"--logdir={tmp_path}", "--lr_schedule=linear", *flags)
    assert "a study of ppo2" in refused("sweep", "dqn", f"--logdir={tmp_path}")
    assert "is a run, not a study" in refused(*TINY, f"--logdir={tmp_path}/seed=0")
    assert files_under(tmp_path) == before


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--vary=lr=1e-3,fast"], "--lr='fast' is not valid"),
        (["--vary=nminibatches=2,7"], "with --vary's nminibatches=7: --nminibatches=7 must divide"),
        (["--vary=gama=1"], "did you mean --gamma?"),
        (["--vary=lr"], "write --vary=FLAG=A,B"),
        (["--vary=tag=[a,b"], "unmatched bracket"),
        (["--vary=lr=1", "--vary=lr=2"], "--lr is set twice"),
        (["--vary=lr=1", "--lr=2"], "--lr is set twice"),
        (["--vary=seed=1,2"], "give the seeds as --seeds"),
        (["--seeds=0-999999999"], "up to 1,000 numbers"),
        (["--seeds="], "--seeds='' is not valid"),
        (["--seeds=0-999", "--vary=lr=1,2"], "make 2,000 runs"),
        (["--jobs=0"], "--jobs=0 is out of range"),
        (["--logdir="], "--logdir is missing"),
        (["--submit=slurm"], "needs sbatch"),
    ],
)
def test_a_bad_sweep_starts_nothing(flags, named, refused, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert named in refused(*TINY, f"--logdir={tmp_path}/study", *flags)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("vary", [{"lr": 0.1}, {"lr": []}, {"env": "A-v0"}, ["lr=1,2"]])
def test_python_varies_lists(vary, tmp_path):
    with pytest.raises(UserError, match="vary"):
        tf_curiosity.sweep("ppo2", logdir=tmp_path, vary=vary)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux shares out cores.")
def test_jobs_share_the_cores_and_each_end_is_reported(tmp_path):
    works = [
        lambda place: (print(sorted(os.sched_getaffinity(0))), time.sleep(2)),
        lambda place: (print(sorted(os.sched_getaffinity(0))), time.sleep(2), 1 / 0),
        lambda place: os.kill(os.getpid(), signal.SIGKILL),
        lambda place: os._exit(0),
    ]
    jobs = [Job(work, "", tmp_path / str(index)) for index, work in enumerate(works)]
    *reports, last = run_jobs(jobs, 2, should_stop=lambda: False)
    assert max(len(report.running) for report in reports) == 2
    causes = [last.ended[index] for index in range(4)]
    assert causes[:2] == ["", "ZeroDivisionError('division by zero')."]
    assert ("signal 9" in causes[2], "status 0" in causes[3]) == (True, True)
    shares = [json.loads(job.output.read_text().splitlines()[0]) for job in jobs[:2]]
    cores = sorted(os.sched_getaffinity(0))
    assert shares == [cores[::2], cores[1::2] or cores]
    assert "Traceback" in jobs[1].output.read_text()


def test_a_failed_run_stops_no_other_and_the_rest_are_ordinary(unbroken, tmp_path, capfd):
    ordinary = unbroken("ppo2")
    capfd.readouterr()
    flags = {"config": "ppo2_tiny", "seeds": [0], "logdir": tmp_path, "play": True}
    with pytest.raises(RunError, match=r"1 of 2 runs .*env=Nope-v0,seed=0 failed: .*'Nope-v0'"):
        tf_curiosity.sweep("ppo2", vary={"env": ["Nope-v0", "CartPole-v1"]}, **flags)
    assert_same_run(tmp_path / "env=CartPole-v1,seed=0", ordinary)
    printed, warned = capfd.readouterr()
    assert "--play has no effect" in warned
    assert ("1 of 2 runs done, 1 failed" in printed, "Device" in printed) == (True, False)
    assert "Finished at step" in (tmp_path / "env=CartPole-v1,seed=0.log").read_text()
    before = files_under(tmp_path)
    study = tf_curiosity.sweep("ppo2", vary={"env": ["CartPole-v1"]}, **flags)
    assert files_under(tmp_path) == before
    assert tf_curiosity.compare(study.glob("env=*")).groups[0].runs == 1


def test_a_run_of_epochs_is_done_by_its_rows(tmp_path, monkeypatch):
    run = RunFolder(made_up_run(tmp_path / "seed=0", [1, 2, 3], "ppo"))
    run.checkpoints.save(200, {})
    due = []
    monkeypatch.setattr(sweep_command, "_train_here", lambda _, trials, *__: due.extend(trials))
    for epochs in 2, 3:
        tf_curiosity.sweep("ppo", config="ppo_tiny", seeds=[0], logdir=tmp_path, n_epochs=epochs)
    assert [trial.settings.n_epochs for trial in due] == [3]


def test_slurm_gets_each_run_once(tmp_path, monkeypatch, refused, capfd):
    scripts = {
        "sbatch": 'cat "$1" >> submitted; echo Submitted batch job 41',
        "squeue": "cat queue",
        "srun": "",
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    command = [*TINY, "--logdir=study", "--submit=slurm", "--jobs=2"]
    assert main([*command, '--submit_options={"partiton": "gpu"}']) == 2
    assert not list(tmp_path.glob("study/seed*"))
    assert main([*command, '--submit_options={"partition": "gpu", "timeout_min": 90}']) == 0
    lines = (tmp_path / "submitted").read_text().splitlines()
    flags = "array=0-2%2", "partition=gpu", "time=90", "signal=TERM@120"
    assert {f"#SBATCH --{flag}" for flag in flags} <= set(lines)

    assert main(command) == 1  # squeue fails, so nothing is known.
    (tmp_path / "queue").write_text("41_0\n41_1\n41_2\n7\n")
    assert main(command) == main(command[:-2]) == 0
    assert "has --gamma=0.99" in refused(*command, "--gamma=0.5")
    assert (tmp_path / "submitted").read_text().splitlines() == lines
    (tmp_path / "queue").write_text("41_0\n41_2\n")
    (tmp_path / "study/seed=1.log").write_text("Training\nerror: no luck.\n")
    assert main(command) == 0
    printed = capfd.readouterr()
    assert "2 queued or running, 1 to resume\nJob 41: seed=1\nSubmitted" in printed.out
    assert "seed=1 is tried again, after: no luck." in printed.err


@pytest.mark.slow
def test_submitits_local_executor_trains_the_same_run(unbroken, tmp_path, capsys):
    study = tmp_path / "a study's $folder"
    for _ in range(2):
        tf_curiosity.sweep("ppo2", config="ppo2_tiny", seeds=[0], logdir=study, submit="local")
    assert capsys.readouterr().out.count("Job ") == 1
    wait_until(lambda: not queued_runs(study))
    assert_same_run(study / "seed=0", unbroken("ppo2"))
    assert "Finished at step" in (study / "seed=0.log").read_text()
    tf_curiosity.sweep("ppo2", config="ppo2_tiny", seeds=[0], logdir=study, submit="local")
    assert "1 done\nFinished" in capsys.readouterr().out


@pytest.mark.slow
def test_a_sweep_that_is_stopped_and_killed_ends_with_the_same_logs(tmp_path, refused):
    study, runs = tmp_path / "study", [tmp_path / "study" / f"seed={seed}" for seed in (0, 1)]
    flags = [*TINY[1:], "--checkpoint_seconds=1000"]
    endless = ["sweep", *flags, "--seeds=0,1", f"--logdir={study}", "--num_timesteps=1e7"]

    def rows():
        return [len(read_rows(run / "progress.csv")) for run in runs]

    process = start(*endless, "--jobs=2")
    wait_until(lambda: min(rows()) > 2)
    assert "another sweep is at work" in refused(*endless)
    os.killpg(process.pid, signal.SIGINT)
    assert "every run saved" in process.communicate()[0]
    assert process.returncode == 130
    saved = rows()
    assert [RunFolder(run).checkpoints.steps()[-1] for run in runs] == [64 * n for n in saved]

    process = start(*endless)
    wait_until(lambda: rows()[0] > saved[0] + 2)
    assert kill(process)

    total = f"--num_timesteps={64 * (max(rows()) + 3)}"
    assert main([*endless, total, "--jobs=2"]) == 0
    for seed, run in enumerate(runs):
        assert not main(["train", *flags, total, f"--seed={seed}", f"--logdir={tmp_path}/{seed}"])
        assert_same_run(run, tmp_path / str(seed))


@pytest.mark.slow
def test_sigterm_ends_a_sweep_whose_runs_have_not_begun(tmp_path):
    task = f"--env={NOISE}", '--env_kwargs={"fault": "never starts"}'
    process = start(*TINY, *task, f"--logdir={tmp_path}")
    wait_until((tmp_path / "seed=0.log").exists)
    children = process.children(recursive=True)
    process.terminate()
    process.communicate(timeout=60)
    assert process.returncode == 143
    wait_until(lambda: all(map(is_gone, children)), seconds=10)
    assert not (tmp_path / "seed=1.log").exists()


@pytest.mark.slow
def test_a_script_needs_no_guard_and_its_own_ids_work(tmp_path):
    (tmp_path / "script.py").write_text("""
import gymnasium, tf_curiosity
from gymnasium.envs.classic_control import CartPoleEnv

class Generous(CartPoleEnv):
    def step(self, action):
        return super().step(action)[0], 7.0, True, False, {}

gymnasium.register("Generous-v0", Generous)
print("begun")
study = tf_curiosity.sweep("ppo2", config="ppo2_tiny", env="Generous-v0", seeds=[3], logdir="s")
print(tf_curiosity.compare(study).groups[0].mean)
""")
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert (printed.count("begun"), printed.splitlines()[-1]) == (1, "7.0")
