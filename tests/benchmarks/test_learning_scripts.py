"""The scripts that train for docs/results.md run to their ends, at sizes too small to learn."""

import json
import re

import pytest

import tf_curiosity
from tests.helpers import read_rows

pytestmark = pytest.mark.slow


def test_the_actor_critics(printed, script, tmp_path):
    algorithm, flags, _ = script("actor_critic_learning").RUNS["a2c"]
    runs = {"a2c": (algorithm, flags | {"num_timesteps": 2000}, 1)}
    report = printed("actor_critic_learning", "a2c", RUNS=runs)
    last = read_rows(tmp_path / "benchmarks/logs/actor_critic_a2c_0.csv")[-1]
    assert int(last["env_steps"]) <= 2000
    assert report.startswith(f"a2c: median {float(last['episode_return']):.0f} ")


def test_garages_algorithms(printed):
    report = printed("garage_learning", "--seeds=1", RUNS={"ppo": ("ppo", {"n_epochs": 1})})
    assert re.fullmatch(r"MISSED ppo: median \d+ of \[\d+\.\]; garage has 188 to 200\n", report)


def test_a_log_for_the_comparison_with_an_original(script):
    marks = script("marks")
    marks.train("rnd", "tiny", 0, config="rnd_tiny")
    assert (marks.ours("rnd", "tiny", "opt_ent") > 0).all(axis=1).tolist() == [True]


def test_the_gradients_of_a_control(script, monkeypatch):
    monkeypatch.setattr(script("fair_control"), "ITERATIONS", 1)
    measured = script("fair_control").measure("control, norm_adv", 0)
    assert measured["value_int"] == [0]
    assert measured["policy"][0] > 0


def test_minigrid_trains_only_what_has_no_log(printed, script):
    minigrid = script("minigrid_learning")
    run, steps = (minigrid.DOOR_KEY, "control", 3), 2048 * minigrid.ROWS_BETWEEN
    printed("minigrid_learning", RUNS=minigrid.RUNS | {run: steps}, report=lambda: None)
    assert [int(row["env_steps"]) for row in read_rows(minigrid.log_of(*run))] == [steps]


def test_mountain_car_trains_only_what_is_named(printed, script):
    arms = {"bonus": {"num_timesteps": 4096}, "control": {"num_timesteps": 4096, "int_coeff": 0}}
    report = printed("mountain_car", "ppo2", ARMS=arms, SEEDS=[0], EPISODES=1)
    assert "ppo2, control: [0] of 1 episodes" in report
    assert len(json.loads(script("mountain_car").RESULTS.read_text())) == 3 * 10 + 2


def test_the_traits_of_the_bonuses(printed, script):
    some = {name: script("bonus_traits").BUILT_IN[name] for name in ("counts", "rnd")}
    report = printed("bonus_traits", BUILT_IN=some, SEEDS=[0], ROLLOUTS=2)
    assert re.findall(r"(?m)^(\w+): \d+ µs; at the TV [\d.]+$", report) == list(some)


def test_the_paths_of_task_embedding(printed_alone, tmp_path):
    run = tf_curiosity.train("te_ppo", config="te_ppo_point", n_epochs=1, logdir=tmp_path / "run")
    printed_alone("point_paths", tf_curiosity.export(run, tmp_path / "export"), tmp_path / "a.png")
    assert (tmp_path / "a.png").exists()
