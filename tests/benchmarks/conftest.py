import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture
def script(tmp_path, monkeypatch):
    """Imports a copy of a script, which so keeps its logs and pictures under `tmp_path`."""
    monkeypatch.syspath_prepend(shutil.copytree(BENCHMARKS, tmp_path / "benchmarks"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # The scripts set it; this puts it back.
    (tmp_path / "docs").mkdir()
    yield importlib.import_module
    for path in BENCHMARKS.glob("*.py"):
        sys.modules.pop(path.stem, None)


@pytest.fixture
def printed(script, monkeypatch, capfd):
    """Runs a script with smaller values for its constants, and gives what it prints."""

    def run(name, *arguments, **constants):
        for constant, value in constants.items():
            monkeypatch.setattr(script(name), constant, value)
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        capfd.readouterr()
        script(name).main()
        return capfd.readouterr().out

    return run


@pytest.fixture
def printed_alone():
    """The same in a process of its own, for the scripts that change TensorFlow's state."""

    def run(name, *arguments):
        command = [sys.executable, BENCHMARKS / f"{name}.py", *arguments]
        return subprocess.check_output(command, text=True)

    return run
