"""Evaluation beside training and after it, and an agent in a user's own loop."""

import gc
import json
import re
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import tf_curiosity
from tests.helpers import assert_same_run, read_rows, results, slow, tiny, weights
from tests.test_every_algorithm import QUICK
from tf_curiosity.algorithms.seeds import evaluation_seed
from tf_curiosity.bin.main import main
from tf_curiosity.commands.agents import read_settings
from tf_curiosity.envs.atari import small_grey
from tf_curiosity.envs.curiosity_atari import _Shrinker
from tf_curiosity.envs.garage_atari import shrink
from tf_curiosity.envs.rnd_atari import RndAtari
from tf_curiosity.runs.folder import RunFolder

_ONE_FOR_EACH_LOOP = ["ppo2_normalised_pendulum", "dqn", "vpg"]
_REST = [*(each for each in QUICK if each not in _ONE_FOR_EACH_LOOP), "actor_critic_latent"]


def train(variant, folder, **flags):
    algorithm, flags = tiny(variant, logdir=folder, **flags)
    return tf_curiosity.train(algorithm, **flags)


@pytest.mark.parametrize("variant", [*_ONE_FOR_EACH_LOOP, *slow(*_REST)])
def test_evaluating_changes_no_bit_of_training_and_keeps_the_best(variant, unbroken, tmp_path):
    plain = unbroken(variant)
    every = RunFolder(plain).snapshot(None)["env_steps"] // 3
    run = train(variant, tmp_path, eval_every=every, eval_episodes=2)
    np.testing.assert_equal(weights(run), weights(plain))
    (rows, episodes), (plain_rows, plain_episodes) = results(run), results(plain)
    assert episodes == plain_episodes
    scores = {int(x["env_steps"]): float(score) for x in rows if (score := x.pop("eval_return"))}
    assert [row for row in rows if row in plain_rows] == plain_rows
    assert [step // every for step in scores] == [1, 2, 3]

    best = max(scores, key=lambda step: (scores[step], step))
    assert RunFolder(run).snapshot("best")["env_steps"] == best
    seed = evaluation_seed(read_settings(RunFolder(run)).seed)
    again = tf_curiosity.evaluate(run, step="best", episodes=2, seed=seed)
    assert again.mean_return == scores[best]


def test_the_best_weights_outlast_a_return_to_an_earlier_checkpoint(tmp_path):
    flags = {"eval_every": 64, "eval_episodes": 2, "lr": 0.01, "num_timesteps": 640}
    whole = train("ppo2", tmp_path / "whole", **flags | {"checkpoint_seconds": 1e6})
    killed = shutil.copytree(whole, tmp_path / "killed")
    max((killed / "checkpoints").iterdir()).unlink()  # That of step 0 is left.
    tf_curiosity.resume(killed)
    assert_same_run(killed, whole)
    np.testing.assert_equal(weights(killed, "best"), weights(whole, "best"))

    export = tf_curiosity.export(killed, tmp_path / "export", step="best")
    step = json.loads((export / "assets/tf_curiosity.json").read_text())["env_steps"]
    scores = whole.progress()["eval_return"]
    assert scores[step // 64 - 1] == scores.max() > scores.min()


def test_a_step_that_cannot_be_had_is_refused(unbroken, refused):
    assert "--eval_every" in refused("evaluate", unbroken("ppo2"), "--step=best")
    assert "or best" in refused("evaluate", unbroken("ppo2"), "--step=last")


@pytest.mark.parametrize(
    "variant",
    [
        *("ppo2", "te_ppo"),
        *slow("rnd", "multi_head_cartpole", "rnd_meta_rl_legacy", "ppo2_breakout", "vpg_lake"),
    ],
)
def test_episodes_side_by_side_go_as_they_do_in_turn(variant, unbroken):
    in_turn = tf_curiosity.evaluate(unbroken(variant), episodes=5, num_envs=1)
    assert tf_curiosity.evaluate(unbroken(variant), episodes=5, num_envs=3) == in_turn
    assert len(in_turn.returns) >= 5


def test_a_task_that_counts_its_episodes_sees_each_count_once(tmp_path):
    run = train("ppo2", tmp_path, env="tests.tasks:Counting-v0", max_episode_steps=1)
    played = tf_curiosity.evaluate(run, episodes=7, num_envs=3)
    assert [each // 100 for each in played.returns] == [1, 2, 3, 4, 5, 6, 7]


def test_several_runs_are_each_played_as_they_would_be_alone(unbroken, capfd, refused):
    runs = [str(unbroken(name)) for name in ("ppo2", "dqn")]
    alone = [tf_curiosity.evaluate(run, episodes=3).returns for run in runs]
    capfd.readouterr()
    assert main(["evaluate", *runs, "--episodes=3", "--json"]) == 0
    result = json.loads(capfd.readouterr().out)
    assert [(x["source"], x["returns"]) for x in result["runs"]] == [*zip(runs, alone, strict=True)]
    assert result["returns"] == alone[0] + alone[1]
    assert "one agent" in refused("evaluate", *runs, "--video=both.mp4")
    assert "absent" in refused("evaluate", *runs, "absent")


def test_a_long_evaluation_shows_its_progress(unbroken, capfd, monkeypatch):
    run = unbroken("ppo2")
    monkeypatch.setattr("tf_curiosity.runs.progress._SECONDS_BETWEEN_LINES", 0)
    tf_curiosity.evaluate(run, episodes=3)
    assert "Evaluation: 3 of 3 episodes" in capfd.readouterr().out


def play(env, policy, seed):
    observation, _ = env.reset(seed=seed)
    policy.reset()
    rewards, actions, ended = [0.0], [], False
    while not ended:
        actions.append(policy(observation, rewards[-1]))
        observation, reward, terminated, truncated, _ = env.step(actions[-1])
        rewards.append(reward)
        ended = terminated or truncated
    return sum(rewards), actions


@pytest.mark.parametrize("variant", ["ppo2_normalised_pendulum", *slow("rnd_pendulum", "td3")])
def test_a_users_loop_scores_what_evaluate_does(variant, unbroken, tmp_path):
    export = tf_curiosity.export(unbroken(variant), tmp_path / "export")
    first_seed = np.random.default_rng(np.random.default_rng(0).integers(2**31)).integers(2**31)
    (expected,) = tf_curiosity.evaluate(export, episodes=1, greedy=True).returns
    for source in unbroken(variant), export:
        env, policy = tf_curiosity.make_env(source), tf_curiosity.load_policy(source, greedy=True)
        gc.collect()  # Nothing but the policy holds the weights.
        assert play(env, policy, int(first_seed))[0] == pytest.approx(expected)


def test_a_recurrent_policy_keeps_its_state_until_it_is_reset(unbroken):
    env = tf_curiosity.make_env(unbroken("rnd"))
    policy = tf_curiosity.load_policy(unbroken("rnd"), greedy=True)
    observation, _ = env.reset(seed=0)
    assert not policy.state.any()
    states = [(policy(observation), policy.state)[1] for _ in range(2)]
    assert not np.array_equal(*states)
    policy.reset()
    policy(observation)
    np.testing.assert_array_equal(policy.state, states[0])
    policy.reset()
    policy.state = states[0]
    policy(observation)
    np.testing.assert_array_equal(policy.state, states[1])
    with pytest.raises(tf_curiosity.UserError, match="make_env"):
        policy(observation[None])


@pytest.mark.parametrize("variant", ["rnd", "te_ppo", *slow("dqn_breakout", "actor_critic_pixels")])
def test_a_pipeline_keeps_to_gymnasiums_interface(variant, unbroken):
    check_env(tf_curiosity.make_env(unbroken(variant)), skip_render_check=True)


@pytest.mark.slow
def test_an_atari_episode_is_a_whole_game_with_its_true_score(tmp_path):
    flags = {"env": "SpaceInvadersNoFrameskip-v4", "max_episode_steps": 9999, "num_timesteps": 64}
    env = tf_curiosity.make_env(train("ppo2_breakout", tmp_path, **flags), render_mode="rgb_array")
    env.reset(seed=0)
    rewards, terminated = [], False
    while not terminated:
        _, reward, terminated, truncated, _ = env.step(1)
        assert not truncated
        rewards.append(reward)
    assert max(rewards) >= 5
    assert env._env._emulator.game_over()
    assert sum(rewards) == env._env.standing()[0]
    assert env.render().shape == (210, 160, 3)
    assert read_rows(tmp_path / "progress.csv")


def test_the_manuals_wrappers_make_our_frames():
    page = (Path(__file__).parents[1] / "docs/exports.md").read_text()
    (code,) = re.findall(r"```python\n(import ale_py.*?)```", page, re.DOTALL)
    exec(code, manual := {})
    theirs = manual["atari"]("ALE/Breakout-v5", manual["area"], "zero", sticky=0)
    ours = RndAtari("BreakoutNoFrameskip-v4", 0, sticky_probability=0)
    np.testing.assert_array_equal(theirs.reset(seed=0)[0], ours.reset())
    bilinear = _Shrinker(ours.render().shape)
    for action in np.random.default_rng(0).integers(4, size=60).tolist():
        np.testing.assert_array_equal(theirs.step(action)[0], ours.step(action).observation)
        for name, function in ("area", small_grey), ("bilinear", bilinear), ("blurred", shrink):
            np.testing.assert_array_equal(manual[name](ours.render()), function(ours.render()))
    assert isinstance(theirs, gymnasium.Env)
