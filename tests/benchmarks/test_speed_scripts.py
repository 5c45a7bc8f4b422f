"""The scripts that time things run to their ends, at small sizes. No speed is judged here."""

import re

import pytest

from tests.helpers import SMALL_RND, as_arguments
from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.config import flagfiles
from tf_curiosity.config.flags import Flags

slow = pytest.mark.slow


def test_all_work_has_valid_flags(script):
    for work in (script("speed").WORK | script("growth").WORK).values():
        flags = Flags(ALGORITHMS[work.arguments[0]].settings_class)
        positional, assignments = flags.split(work.arguments[1:])
        assert not positional
        flags.parse(flagfiles.expand(assignments))


@slow
def test_one_runs_speed_and_memory(printed, script):
    work = {"ppo2": script("speed").WORK["ppo2_cartpole"]._replace(iterations=1)}
    figures = r"ppo2 +[1-9]\d* steps/s +[1-9]\d* MB"
    assert re.match(figures, printed("speed", "ppo2", WORK=work))


@slow
def test_growth(printed, script):
    report = printed("growth", WORK={"ddpg": script("growth").ddpg(2000)})
    assert re.fullmatch(r"ddpg +[1-9]\d* steps/s +[1-9]\d* MB\n", report)


@slow
def test_the_forks(printed, script):
    small = script("forks").SAME_SETTINGS | SMALL_RND
    forks = {name: script("forks").FORKS[name] for name in ("meta_rl", "action_balance")}
    report = printed("forks", "--rounds=1", SAME_SETTINGS=small, FORKS=forks)
    assert re.findall(r"(\w+) +[\d.]+ times RND's", report) == ["rnd", "meta_rl"]


@slow
def test_minigrid(printed):
    report = printed("minigrid_speed", "--rounds=1", UPDATES=1)
    assert re.findall(r"(\w+): [\d,]+ steps/s", report) == ["bare", "control", "counts", "e3b"]


@slow
def test_the_on_policy_algorithms(printed):
    report = printed("on_policy_speed")
    assert re.findall(r"(\w+)_quick: \d+ s", report) == ["ppo", "trpo", "reps"]


@slow
def test_ppo2_beside_a_peer_that_is_made_up(printed):
    presets = {"cartpole": ("ppo2_quick", 1)}
    report = printed("ppo2_speed", "python", PRESETS=presets, TRANSITIONS=8, peer=lambda *_: 100)
    assert re.match(r"cartpole: \d+ steps/s to SB3's 100: .*\nThe score matrix is \d+ ", report)


@slow
def test_ranks(printed):
    report = printed("ranks_speed", *as_arguments(SMALL_RND), "--num_timesteps=128")
    assert re.search(r"Two ranks make [\d.]+ times", report)


@slow
def test_sweeps(printed_alone):
    report = printed_alone("sweep_speed", "--seeds=0", "--num_timesteps=1024")
    assert re.search(r"Two jobs take [\d.]+ of", report)


@slow
def test_the_machines_peak(printed_alone):
    assert float(printed_alone("matmul_peak")) > 0


@slow
def test_the_hosts_time(printed_alone):
    assert float(printed_alone("host_time")) > 0


@slow
def test_the_table_of_make_bench(printed_alone):
    report = printed_alone("table", "HEAD", "no peers", "ppo2_cartpole")
    assert re.search(r"ppo2_cartpole +[\d,]+ and [\d,]+ steps/s: ", report)


@slow
def test_the_report_of_make_gpu_check(printed_alone, monkeypatch):
    monkeypatch.setenv("TF_CURIOSITY_GPU_PATH", "1")
    assert re.match(r"trpo_cartpole +\d+ s  ok ", printed_alone("gpu_check", "trpo_cartpole"))


@slow
def test_the_compiled_steps(printed_alone, tmp_path):
    printed_alone("compiled_steps", tmp_path)
    for step in "act", "gradient_step":
        assert "stablehlo.convolution" in (tmp_path / f"{step}.mlir").read_text()
        assert (tmp_path / f"{step}.npz").exists()
