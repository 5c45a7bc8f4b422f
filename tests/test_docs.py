"""Every command and snippet of the manual. Those that would take long get smaller sizes."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import SMALL_RND, as_arguments, read_rows
from tests.old_files import variables_of, write_checkpoint
from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.bin.main import main
from tf_curiosity.config import flagfiles
from tf_curiosity.config.flags import Flags

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
BLOCK = re.compile(r"```(sh|python)\n(.*?)```", re.DOTALL)
# Set off by four spaces. A line with a placeholder, such as RUN, is a synopsis.
LONG_COMMAND = re.compile(r"^    (?:srun )?tf-curiosity (?!.*\b(?:ALGO|RUN))(.*)", re.MULTILINE)
BESIDE_AN_ORIGINALS = re.findall(
    r"\| `python(.*?)` \| `tf-curiosity train (\w+)(.*?)` \|", PAGES["reproducing.md"]
)

ROLLOUTS = " ".join(as_arguments(SMALL_RND))
CYCLES = "--steps_per_epoch=1 --min_buffer_size=10 --n_train_steps=2 --evaluation_episodes=1"
SMALLER = {
    **dict.fromkeys(("rnd", "bottleneck", "action_balance", "multi_head"), ROLLOUTS),
    **dict.fromkeys(("ddpg", "td3", "dqn"), CYCLES),
    **dict.fromkeys(("vpg", "ppo", "trpo", "reps", "te_ppo"), "--batch_size=100"),
    "curiosity": "--envs_per_process=2 --nsteps_per_seg=4 --nminibatches=1 --warmup_steps=20",
    "ppo2": "--num_env=2 --nsteps=8 --nminibatches=2",
    "actor_critic": "--num_processes=2 --num_steps=4",
}
LESS = {
    "import": " --max_episode_steps=9",
    "evaluate": " --episodes=1",
    "sweep": " --seeds=0",
    "demo": " --num_timesteps=2048",
}


def run_smaller(line):
    line = line.replace(" --cluster=slurm", "")  # test_ranks.py has that.
    command, subject, *_ = shlex.split(line)
    if re.search("mujoco|td3_paper", line):  # MuJoCo need not be installed.
        line += " --env=Pendulum-v1"
    if command in ("train", "import", "sweep"):
        line += f" {SMALLER[subject]} --num_timesteps=1 --device=auto --num_ranks=1"
    line += LESS.get(command, "")
    assert main(shlex.split(line)) == 0, line


def pages_with(pattern):
    return pytest.mark.parametrize("page", sorted(k for k in PAGES if pattern.search(PAGES[k])))


@pytest.mark.slow
@pages_with(re.compile(f"```(sh|python)|{LONG_COMMAND.pattern}", re.MULTILINE))
def test_a_pages_snippets_and_commands_run(page, unbroken, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for language, code in BLOCK.findall(PAGES[page]):
        code = re.sub(r"^(make|pip) .*", "", code, flags=re.MULTILINE)  # Other tests have those.
        code = code.replace("tf-curiosity demo", "tf-curiosity demo --num_timesteps=4096")
        program = ["bash", "-e"] if language == "sh" else [sys.executable]
        subprocess.run([*program, "-c", code], check=True)
    for line in LONG_COMMAND.findall(PAGES[page]):
        if "old/" in line and not Path("old").exists():
            write_checkpoint(tmp_path / "old" / "model", variables_of("rnd/forward_cnn"))
            shutil.copy(unbroken("rnd") / "progress.csv", "old")
        run_smaller(line)


def test_each_line_keeps_its_originals_flags():
    assert len(BESIDE_AN_ORIGINALS) == PAGES["reproducing.md"].count("| `python") > 10
    for original, algorithm, ours in BESIDE_AN_ORIGINALS:
        assert "".join(original.partition(" --")[1:]) in ours
        flags = Flags(ALGORITHMS[algorithm].settings_class)
        positional, assignments = flags.split(shlex.split(ours))
        assert not positional
        flags.parse(flagfiles.expand(assignments))


@pytest.mark.slow
@pytest.mark.parametrize(("algorithm", "flags"), [each[1:] for each in BESIDE_AN_ORIGINALS])
def test_each_originals_line_trains(algorithm, flags, tmp_path):
    run_smaller(f"train {algorithm} {flags} --logdir={tmp_path}")
    assert read_rows(tmp_path / "progress.csv")


def test_the_example_of_a_flagfile(tmp_path):
    (example,) = re.findall(r"^    # .*\n(?:    --.*\n)+", PAGES["runs.md"], re.MULTILINE)
    (tmp_path / "my.cfg").write_text(example)
    settings = Flags(ALGORITHMS["rnd"].settings_class).parse(
        flagfiles.expand(flagfiles.read(tmp_path / "my.cfg"))
    )
    assert (settings.num_timesteps, settings.tag) == (10**6, "a first line\nand a second")


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    folder = ROOT if page == "README.md" else ROOT / "docs"
    prose = BLOCK.sub("", PAGES[page])
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        path = folder / (target or page)
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in titles]
