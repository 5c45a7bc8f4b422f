"""The package as a newcomer installs it, far from the checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.slow


def wheel(folder):
    source = folder / "source"
    ignored = shutil.ignore_patterns(".*", "build", "*.egg-info", "demo-*")
    shutil.copytree(ROOT, source, symlinks=True, ignore=ignored)
    pip = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, source]
    subprocess.run(pip, check=True)
    shutil.rmtree(source)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of the latest commit."""
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
@pytest.mark.parametrize("name", ["python3.11", "python3.13"])
def test_a_fresh_install_runs_the_commands_and_the_demo(name, package, tmp_path):
    if not (python := shutil.which(name)):
        pytest.skip(f"{name} is not on the PATH")
    programs = tmp_path / "venv" / "bin"
    subprocess.run([python, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "--no-compile", package(tmp_path)], check=True)
    subprocess.run([programs / "pip", "check"], check=True)

    def run(line, status=0):
        command = [programs / "tf-curiosity", *line.split()]
        result = subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        assert len(result.stderr.splitlines()) == bool(status), result.stderr
        return result.stdout + result.stderr

    run("train rnd --config=rnd_tiny --num_timesteps=64 --logdir=run")
    assert "Finished at step 128" in run("resume run --num_timesteps=128")
    run("export run --output=export")
    assert json.loads(run("evaluate export --episodes=1 --json --video=a.mp4"))["lengths"] == [40]
    if name == "python3.11":
        assert "With the bonus" in run("demo --num_timesteps=2048")
    assert json.loads(run("evaluate multi_room --episodes=1 --json"))["mean_return"] > 0
    assert "pip install" in run("train ddpg --env=Hopper-v5", status=2)

    (installed,) = programs.parent.glob(f"lib/{name}/site-packages/tf_curiosity")
    assert (installed / "py.typed").exists()
    presets = {path.name for path in (installed / "presets").iterdir()}
    assert presets == {path.name for path in (ROOT / "configs").iterdir()}
    shutil.rmtree(programs.parent)  # It takes gigabytes.
