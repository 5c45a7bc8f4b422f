import random

import gymnasium
import pytest

from tf_curiosity import UserError
from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.algorithms.action_balance.grid_settings import GridSettings
from tf_curiosity.algorithms.curiosity.settings import CuriositySettings
from tf_curiosity.algorithms.garage.off_policy.settings import (
    DiscreteQSettings,
    DqnSettings,
    Td3Settings,
)
from tf_curiosity.algorithms.rnd.settings import RndSettings
from tf_curiosity.config import flagfiles
from tf_curiosity.config.flags import Flags

CLEAN = "--policy=cnn\n--use_news=1\n--num_timesteps=10000000\n--tag=my run\n"
EXPECTED = RndSettings(policy="cnn", use_news=True, num_timesteps=10**7, tag="my run")


def parse(*arguments, settings_class=RndSettings):
    flags = Flags(settings_class)
    positional, assignments = flags.split(arguments)
    assert not positional
    return flags.parse(flagfiles.expand(assignments))


def test_the_originals_command_line():
    line = "--gamma_ext 0.999 --num-timesteps 1e7 --use_news 0 --dynamics_bonus 1 --int_coeff -1"
    assert parse(*line.split(), "--lambda=0.9") == RndSettings(
        gamma_ext=0.999, num_timesteps=10**7, dynamics_bonus=True, int_coeff=-1, lam=0.9
    )


def test_the_other_originals_command_line():
    line = "--lambda 0.9 --max-episode-steps 99 --norm_adv 0 --noop_max 5 --env_kind atari"
    assert parse(*line.split(), settings_class=CuriositySettings) == CuriositySettings(
        lam=0.9, max_episode_steps=99, norm_adv=False, noop_max=5
    )


@pytest.mark.parametrize("sizes", ["400,300", "(400, 300)", "[400, 300,]", "4e2 300"])
def test_a_list_as_people_write_it(sizes):
    settings = parse("--qf.hidden-sizes", sizes, settings_class=Td3Settings)
    assert (settings.qf.hidden_sizes, settings.policy.hidden_sizes) == ((400, 300), (64, 64))


@pytest.mark.parametrize("sizes", [None, (), (5,)])
def test_nested_empty_and_absent_values_survive_a_flagfile(sizes, tmp_path):
    settings = DqnSettings(qf=DiscreteQSettings(hidden_sizes=sizes, filters=()))
    (tmp_path / "flags.cfg").write_text(flagfiles.dumps(settings))
    assert parse(f"--config={tmp_path}/flags.cfg", settings_class=DqnSettings) == settings


def test_none_takes_an_optional_number_back():
    arguments = "--grad_norm_clipping=3", "--grad_norm_clipping=None"
    assert parse(*arguments, settings_class=DqnSettings) == DqnSettings()


def test_absls_switches():
    assert parse("--use_news", "--noextrahid") == RndSettings(use_news=True, extrahid=False)


def test_flags_override_a_preset_wherever_they_stand():
    settings = parse("--nsteps=5", "--config=rnd_tiny", "--nepochs=7")
    assert (settings.nsteps, settings.nepochs, settings.num_env) == (5, 7, 4)


@pytest.mark.parametrize("preset", flagfiles.preset_names())
def test_every_preset_loads(preset):
    classes = {name: each.settings_class for name, each in ALGORITHMS.items()}
    classes["gridworld"] = GridSettings
    (settings_class,) = (each for name, each in classes.items() if preset.startswith(f"{name}_"))
    settings = parse(f"--config={preset}", settings_class=settings_class)
    assert flagfiles.read(flagfiles.PRESETS / f"{preset}.cfg")
    if settings.env.endswith("-v5"):  # Making it needs the extra for MuJoCo.
        assert settings.env in gymnasium.registry
    elif settings_class is not GridSettings:
        settings.check_fit(settings.environment().spaces(), available_bytes=8 * 10**9)


def test_the_papers_controls_differ_in_the_bonus_alone():
    paper = parse("--config=rnd_paper")
    assert paper.num_timesteps == 30_000 * paper.num_env * paper.nsteps
    assert parse("--config=rnd_paper_no_bonus") == parse("--config=rnd_paper", "--int_coeff=0")
    assert parse("--config=rnd_paper_dynamics") == parse("--config=rnd_paper", "--dynamics_bonus")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n\n  "),
        CLEAN.replace("=", " "),
        CLEAN.replace("=", " = "),
        CLEAN.replace("policy=cnn", "Policy=CNN").replace("=1\n", "=True\n"),
        CLEAN.replace("num_timesteps=10000000", "num-timesteps=1e7"),
        CLEAN.replace("my run", '"my run"').replace("cnn", "'cnn'"),
        "# A title\n// and more\n" + CLEAN.strip(),
        CLEAN.replace("\n", "  # a remark on --seed\n").replace("my run", '"my run"'),
        CLEAN.replace("\n", " \\\n").replace("use_news=1", "use_news"),
    ],
)
def test_flagfiles_as_people_save_them(text, tmp_path):
    (tmp_path / "a.cfg").write_bytes(text.encode())
    assert parse(f"--config={tmp_path}/a.cfg") == EXPECTED


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"My settings\n--seed=1", "line 1: 'My settings' is not a flag"),
        (b"\n--seed=x", "a.cfg, line 2: --seed"),
        (b"--tag=x --seed=1", "line 1: .* one flag"),
        (b'--tag="x" --seed=1', "line 1: .* one flag"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (b"--config=a.cfg", "includes itself"),
        (b"#" * 200_000, "over 100,000 characters"),
    ],
    ids=range(7),
)
def test_unclear_flagfiles_are_refused_with_the_cause(contents, message, tmp_path):
    (tmp_path / "a.cfg").write_bytes(contents)
    with pytest.raises(UserError, match=message):
        parse(f"--config={tmp_path}/a.cfg")


def test_a_flagfile_can_build_on_a_preset_and_on_its_neighbour(tmp_path):
    (tmp_path / "a.cfg").write_text("--config=rnd_tiny\n--flagfile=b.cfg\n--seed=3")
    (tmp_path / "b.cfg").write_text("--seed=2\n--nsteps=9")
    assert parse(f"--config={tmp_path}/a.cfg") == parse(
        "--config=rnd_tiny", "--seed=3", "--nsteps=9"
    )


def test_any_text_and_number_survive_a_flagfile(tmp_path):
    rng = random.Random(0)
    pieces = [*" \t\n\r'\"\\#=é\u2028\ufeff\udc80a", "--seed=5", " --config=x", "//"]
    for _ in range(300):
        tag = "".join(rng.choices(pieces, k=rng.randrange(6)))
        settings = RndSettings(tag=tag, lr=rng.random() * 1e-4, use_news=rng.random() < 0.5)
        (tmp_path / "a.cfg").write_text(flagfiles.dumps(settings), encoding="utf-8")
        assert parse(f"--config={tmp_path}/a.cfg") == settings
