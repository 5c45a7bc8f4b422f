"""A run folder that is a stranger's, or that has been tampered with, costs nothing unnoticed."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tf_curiosity
from tests.helpers import (
    NOISE,
    PROGRAM,
    files_under,
    kill,
    read_rows,
    results,
    slow,
    start_training,
    tiny,
    wait_until,
)
from tf_curiosity.bin.main import main
from tf_curiosity.runs.archives import write_state
from tf_curiosity.runs.folder import RunFolder

LEAVES_A_MARK = "open(__file__ + '.ran', 'w').close()\n"


@pytest.fixture
def run(unbroken, tmp_path):
    return shutil.copytree(unbroken("dqn"), tmp_path / "y")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    "program", [PROGRAM, *slow([Path(sys.executable).with_name("tf-curiosity")])]
)
def test_resuming_from_inside_a_run_imports_nothing_there(program, tmp_path):
    algorithm, flags = tiny("ppo2", env_workers=1, num_timesteps=64, logdir=tmp_path)
    tf_curiosity.train(algorithm, **flags)
    for name in "signal", "pickle", "numpy", "tensorflow", "typing", "jax", "selectors":
        (tmp_path / f"{name}.py").write_text(LEAVES_A_MARK)
    subprocess.run([*program, "resume", ".", "--num_timesteps=128"], cwd=tmp_path, check=True)
    assert not list(tmp_path.glob("*.ran"))
    assert len(read_rows(tmp_path / "progress.csv")) == 2


@pytest.mark.parametrize("command", [["resume"], ["evaluate"], ["export", "--output=out"]])
@pytest.mark.parametrize(
    ("folder", "module"),
    [("..", "y.module"), ("..", "y"), (".", "module"), ("deep", "inner"), ("../..", "{}.y.module")],
)
def test_a_module_inside_a_run_is_refused(command, folder, module, run, monkeypatch, capsys):
    module = module.format(run.parent.name)
    (run / "deep").mkdir()
    for file in "module.py", "deep/inner.py", *["__init__.py"] * (module == "y"):
        (run / file).write_text(LEAVES_A_MARK)
    edit(run / "flags.cfg", "--env=CartPole-v1", f"--env={module}:CartPole-v1")
    edit(run / "flags.cfg", "--n_epochs=20", "--n_epochs=21")
    monkeypatch.chdir(run / folder)
    monkeypatch.setattr(sys, "path", [*sys.path])
    assert main([command[0], str(run), *command[1:]]) == 2
    assert "inside the run folder" in capsys.readouterr().err
    assert not list(run.rglob("*.ran"))


def test_any_other_module_is_printed_before_it_is_imported(run, monkeypatch, capsys):
    (run.parent / "beside_a_run.py").write_text("print('imported')\n")
    edit(run / "flags.cfg", "--env=CartPole-v1", "--env=beside_a_run:CartPole-v1")
    monkeypatch.chdir(run.parent)
    monkeypatch.setattr(sys, "path", [*sys.path])
    assert main(["export", "y", "--output=out"]) == 0
    first, second, *_ = capsys.readouterr().out.splitlines()
    assert ("'beside_a_run'" in first, second) == (True, "imported")


@pytest.mark.parametrize("name", ["progress.csv", "episodes.csv"])
@pytest.mark.parametrize("cut", [1, 3, "half", "all"])
@pytest.mark.parametrize("n_epochs", [20, *slow(21)])
def test_a_log_that_was_cut_keeps_no_cut_cell_and_its_loss_is_told(
    name, cut, n_epochs, run, capsys
):
    whole, data = read_rows(run / name), (run / name).read_bytes()
    (run / name).write_bytes(data[: -{"half": len(data) // 2, "all": len(data)}.get(cut, cut)])
    tf_curiosity.resume(run, n_epochs=n_epochs)
    step = next(iter(whole[0]))
    kept = [row for row in read_rows(run / name) if int(row[step]) <= int(whole[-1][step])]
    said = capsys.readouterr().err
    assert kept == whole[: len(kept)]
    if isinstance(cut, int):
        assert kept == whole
        assert ("restored" in said) == (cut > 1)
    else:
        assert f"{name} has lost {len(whole) - len(kept)} of its {len(whole)} rows" in said


@pytest.mark.parametrize("gone", [["progress.csv"], ["progress.csv", "episodes.csv"]])
def test_a_run_without_its_checkpoints_does_not_start_again(gone, run, refused):
    shutil.rmtree(run / "checkpoints")
    for name in gone:
        (run / name).unlink()
    before = files_under(run)
    assert "lost its checkpoints" in refused("resume", run)
    assert files_under(run) == before


@pytest.mark.parametrize("kind", ["arrays", "bonus", "snapshot", "older"])
def test_another_archive_as_the_newest_checkpoint_is_passed_over(kind, run, capsys):
    checkpoints = RunFolder(run).checkpoints
    newest, path = checkpoints.steps()[-1], run / "checkpoints" / "step_000000999999.npz"
    if kind == "arrays":
        np.savez_compressed(path, x=np.zeros(1000))
    else:
        states = {"bonus": {"bonus": {}}, "older": checkpoints.load(newest)}
        write_state(path, states.get(kind, {"env_steps": 999999, "settings": {}, "weights": {}}))
    assert RunFolder(run).snapshot(None)["env_steps"] == newest
    (line,) = capsys.readouterr().err.splitlines()
    assert path.name in line


def test_another_algorithms_checkpoint_is_one_line(run, unbroken, refused):
    shutil.rmtree(run / "checkpoints")
    shutil.copytree(unbroken("td3") / "checkpoints", run / "checkpoints")
    assert "another algorithm's run" in refused("resume", run, "--n_epochs=99")


def test_an_edit_of_an_empty_flag_is_refused_in_a_whole_sentence(run, refused):
    edit(run / "flags.cfg", "--env_kwargs=\n", '--env_kwargs={"sutton_barto_reward": true}\n')
    assert "but the run was trained without it; put that back." in refused("resume", run)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("huge reward", "reward .*1e\\+39"),
        *slow(("huge observation", "observation .*1e\\+39"), ("no reward", "reward .*None")),
    ],
)
def test_a_value_that_no_loss_can_take_stops_the_run_before_it_is_saved(fault, words, tmp_path):
    kwargs = {"fault": fault, "healthy_steps": 20, "dtype": "float64"}
    algorithm, flags = tiny(
        "dqn", env=NOISE, env_kwargs=kwargs, evaluation_episodes=0, logdir=tmp_path
    )
    with pytest.raises(tf_curiosity.RunError, match=words):
        tf_curiosity.train(algorithm, **flags | {"min_buffer_size": 100})
    tf_curiosity.resume(tmp_path, n_epochs=4)
    assert all(np.isfinite(float(row["DQN/QFLossMean"])) for row in results(tmp_path)[0])


def test_a_worker_that_is_stuck_in_compiled_code_ends_with_its_trainer(tmp_path):
    kwargs = '{"fault": "holds the lock", "healthy_steps": 30}'
    process = start_training("ppo2", env=NOISE, env_kwargs=kwargs, env_workers=1, logdir=tmp_path)
    wait_until(lambda: len(read_rows(tmp_path / "progress.csv")) >= 2)
    assert "stuck" in process.stderr.readline()
    assert kill(process)
