"""The package as a newcomer meets it."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.slow


def test_the_docs_commands_and_snippets_run(tmp_path):
    text = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    blocks = re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)
    blocks = [(language, code) for language, code in blocks if not code.startswith("make")]
    assert len(blocks) >= 3
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in blocks:
        program = ["bash", "-e"] if language == "sh" else [sys.executable]
        environment = os.environ | {"PATH": path}
        subprocess.run([*program, "-c", code], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "first.mp4").stat().st_size


def test_the_wheel_holds_the_presets(tmp_path):
    source = tmp_path / "source"
    ignored = shutil.ignore_patterns(".*", "build", "*.egg-info", "demo-*")
    shutil.copytree(ROOT, source, symlinks=True, ignore=ignored)
    pip = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, source]
    subprocess.run(pip, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        presets = {Path(name).name for name in wheel.namelist() if "/presets/" in name}
    assert presets == {path.name for path in (ROOT / "configs").iterdir()}
