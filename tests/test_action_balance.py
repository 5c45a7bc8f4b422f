"""Action balance's corrected forms, and its grid world."""

import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import tf_curiosity
from tests.helpers import as_arguments, corrections_of, read_rows, results, tiny_loop, tiny_settings
from tests.parity.replay_rnd import EMPTY
from tf_curiosity.algorithms.action_balance import assembly
from tf_curiosity.bin.main import main

CURVES = json.loads((Path(__file__).parent / "parity/cases/action_balance/curves.json").read_text())


def test_the_corrected_predictor_trains_on_the_action_taken():
    settings = tiny_settings("action_balance", env="CartPole-v1", trained_actions="taken")
    bonus = assembly.build_agent(settings, settings.environment().spaces()).bonus.auxiliary
    mask = np.array([[[1, 1], [1, 1], [0, 1]]], np.float32)
    weights = bonus.loss_weights(EMPTY._replace(actions=[[0, 1, 0]], extras={"action_mask": mask}))
    np.testing.assert_array_equal(weights, [[[3, 0], [0, 3], [0, 0]]])


@pytest.mark.slow
def test_with_running_statistics_and_no_action_bonus_it_is_rnd(tmp_path):
    flags = {"config": "rnd_tiny", "env": "CartPole-v1", "policy": "cnn", "gamma_ext": 0.99}
    fork = tf_curiosity.train("action_balance", **flags, abc="none", logdir=tmp_path / "a")
    rnd = tf_curiosity.train("rnd", **flags, logdir=tmp_path / "b")
    for ours, theirs in zip(results(fork)[0], results(rnd)[0], strict=True):
        assert ours == {k.replace("opt_", "loss/"): v for k, v in theirs.items() if k != "rooms"}


@pytest.mark.slow
def test_running_statistics_renew_the_targets_that_acting_recorded():
    with tiny_loop("action_balance", ob_stats="running") as (agent, loop):
        seen, step = [], loop.learner.step
        loop.learner.step = lambda minibatch: seen.append(minibatch) or step(minibatch)
        loop.iterate()
    fresh = agent.bonus.auxiliary.targets(tf.constant(seen[0].observations[0, :-1]))
    np.testing.assert_allclose(seen[0].extras["action_targets"][0], fresh, atol=1e-5)


def test_the_action_bonus_is_on_by_default():
    assert "--action_balance_coef=1.0" in corrections_of("action_balance", config="rnd_tiny")


def grid_world(folder, *arguments, **flags):
    assert main(["gridworld", *arguments, *as_arguments(flags), f"--save_name={folder}"]) == 0
    return folder


@pytest.mark.parametrize("method", CURVES["methods"])
@pytest.mark.parametrize("seeds", [1, pytest.param(None, marks=pytest.mark.slow)])
def test_the_grid_world_repeats_the_originals_coverage(method, seeds, tmp_path):
    coverage, flags = CURVES["coverage"], CURVES["settings"] | CURVES["methods"][method]
    flags |= {name: coverage[name] for name in ("total_times", "run_times")}
    for seed, cells in zip(coverage["seeds"][:seeds], coverage["cells"][method], strict=False):
        rows = read_rows(grid_world(tmp_path / str(seed), **flags, seed=seed) / "coverage.csv")
        found = {int(row["step"]): round(1600 * float(row["mean_seen_rate"])) for row in rows}
        assert [found[step] for step in coverage["steps"]] == cells


@pytest.mark.slow
@pytest.mark.parametrize("method", CURVES["goals"]["steps"])
def test_the_grid_world_repeats_the_originals_steps_to_each_goal(method, tmp_path):
    goals, flags = CURVES["goals"], CURVES["settings"] | CURVES["methods"][method]
    flags |= {name: goals[name] for name in ("total_times", "run_times", "seed")}
    rows = read_rows(grid_world(tmp_path, **flags, ends="all") / "runs.csv")
    expected = [steps for runs in goals["steps"][method].values() for steps in runs]
    assert [int(row["steps"]) for row in rows] == expected


def test_an_original_command_line_gives_the_grid_worlds_files(tmp_path, refused):
    command = "--msf 128 --acc 0 --ends 0 1 --run_times 2 --total_times 5 --log_run_index 1"
    folder = grid_world(tmp_path, *command.split())
    runs = read_rows(folder / "runs.csv")
    assert [(row["goal"], row["run"]) for row in runs] == [(g, r) for g in "01" for r in "01"]
    assert (runs[0]["steps"], runs[0]["reached_goal"]) == ("558", "1")
    board = read_rows(folder / "goal_1_run_1/board.csv")
    assert sum(int(row["departures"]) for row in board) == int(runs[3]["steps"])
    last = [row for row in read_rows(folder / "coverage.csv") if row["goal"] == "0"][-1]
    cells = [int(row["cells_seen"]) for row in runs[:2]]
    assert 1600 * float(last["mean_seen_rate"]) == pytest.approx(np.mean(cells))
    assert 1600 * float(last["std_seen_rate"]) == pytest.approx(np.std(cells))
    assert (folder / "coverage.png").read_bytes().startswith(b"\x89PNG")
    assert "is taken" in refused("gridworld", f"--config={folder / 'flags.cfg'}")
