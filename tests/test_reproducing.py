"""The command lines of docs/reproducing.md."""

import re
import shlex
from pathlib import Path

import pytest

from tests.helpers import read_rows
from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.bin.main import main
from tf_curiosity.config import flagfiles
from tf_curiosity.config.flags import Flags

PAGE = (Path(__file__).parents[1] / "docs" / "reproducing.md").read_text()
COMMANDS = re.findall(r"\| `python(.*?)` \| `tf-curiosity train (\w+)(.*?)` \|", PAGE)
SMALLER = {
    "curiosity": "--envs_per_process=2 --nsteps_per_seg=4 --nminibatches=1 --warmup_steps=20",
    "trpo": "--batch_size=100",
    "dqn": "--steps_per_epoch=1 --min_buffer_size=10 --n_train_steps=2",
    "ppo2": "--num_env=2 --nsteps=8",
    "actor_critic": "--num_processes=2 --num_steps=4",
}


def test_each_line_keeps_its_originals_flags():
    assert len(COMMANDS) == PAGE.count("| `python") > 10
    for original, algorithm, ours in COMMANDS:
        assert "".join(original.partition(" --")[1:]) in ours
        flags = Flags(ALGORITHMS[algorithm].settings_class)
        positional, assignments = flags.split(shlex.split(ours))
        assert not positional
        flags.parse(flagfiles.expand(assignments))


@pytest.mark.slow
@pytest.mark.parametrize(("algorithm", "flags"), [each[1:] for each in COMMANDS])
def test_each_line_trains(algorithm, flags, tmp_path):
    smaller = SMALLER.get(algorithm, "--num_env=2 --nminibatches=1 --nsteps=4 --warmup_steps=0")
    arguments = shlex.split(f"train {algorithm} {flags} {smaller} --num_timesteps=1")
    assert main([*arguments, f"--logdir={tmp_path}"]) == 0
    assert read_rows(tmp_path / "progress.csv")
