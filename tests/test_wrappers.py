"""--env_wrapper, and state that a task carries between episodes."""

import json

import pytest

import tf_curiosity
from tests.helpers import assert_same_run, slow, tiny_settings
from tests.test_evaluation import train
from tf_curiosity.bin.main import main
from tf_curiosity.config import flagfiles

PAYING = "tests.tasks:Paying"
TWO = [PAYING + '{"times": 3}', PAYING + ' {"plus": 0.5}']


def test_wrappers_apply_in_order_and_go_with_the_run_and_its_export(tmp_path, refused):
    run, export, flags = tmp_path / "run", tmp_path / "export", [f"--env_wrapper={x}" for x in TWO]
    assert main(["train", "ppo2", "--config=ppo2_tiny", f"--logdir={run}", *flags]) == 0
    episodes = tf_curiosity.resume(run, num_timesteps=1400).episodes()
    assert (episodes["return"] == 3.5 * episodes["length"]).all()

    tf_curiosity.export(run, export)
    described = json.loads((export / "assets/tf_curiosity.json").read_text())["environment"]
    assert described["options"]["wrappers"] == [[PAYING, {"times": 3}], [PAYING, {"plus": 0.5}]]
    assert "if you trust it, add '--env_wrapper=tests.tasks:Paying" in refused("evaluate", export)
    played = tf_curiosity.evaluate(export, episodes=2, env_wrapper=TWO)
    assert played == tf_curiosity.evaluate(run, episodes=2)
    assert played.returns == [3.5 * length for length in played.lengths]

    unwrapped = tf_curiosity.evaluate(export, episodes=2, env_wrapper=[])
    assert unwrapped.returns == played.lengths

    (run / "flags.cfg").write_text((run / "flags.cfg").read_text().replace('s": 3', 's": 4'))
    assert "put that back" in refused("resume", run, "--num_timesteps=1500")


def test_an_export_plays_with_gymnasiums_own_wrappers_unasked(tmp_path):
    stack = 'gymnasium.wrappers:FrameStackObservation{"stack_size": 3}'
    export = tf_curiosity.export(train("ppo2", tmp_path / "run", env_wrapper=stack), tmp_path / "x")
    assert tf_curiosity.make_env(export).observation_space.shape == (3, 4)
    assert tf_curiosity.evaluate(export, episodes=1).lengths


def test_wrappers_beside_a_flagfile_replace_its_own(tmp_path):
    text = flagfiles.dumps(tiny_settings("ppo2", env_wrapper=TWO))
    (config := tmp_path / "my.cfg").write_text(text)
    assert tiny_settings("ppo2", config=config).env_wrapper == tuple(TWO)
    assert tiny_settings("ppo2", config=config, env_wrapper=PAYING).env_wrapper == (PAYING,)
    assert tiny_settings("ppo2", config=config, env_wrapper=[]).env_wrapper == ()


@pytest.mark.parametrize(
    ("wrapper", "words"),
    [
        ("Paying", "write module:Class"),
        (PAYING + "{times: 3}", "no JSON object"),
        (PAYING + '{"timez": 3}', "timez"),
        ("absent:Paying", "needs the module"),
        ("builtins:print", "no subclass of gymnasium.Wrapper"),
        ("gymnasium.wrappers:NormalizeObservation", "--vec_normalize"),
    ],
)
def test_a_bad_wrapper_is_refused(wrapper, words, refused, tmp_path):
    command = "train", "ppo2", "--config=ppo2_tiny", f"--logdir={tmp_path}"
    line = refused(*command, f"--env_wrapper={wrapper}")
    assert words in line
    assert "--env_wrapper" in line
    assert not list(tmp_path.iterdir())


def test_atari_pipelines_take_no_wrapper(refused):
    assert "--atari_frames=raw" in refused("train", "rnd", f"--env_wrapper={PAYING}")


def stopped_and_resumed(variant, folder, **flags):
    steps = iter(range(99))
    return tf_curiosity.resume(train(variant, folder, **flags, callback=lambda _: next(steps) < 2))


@pytest.mark.parametrize("variant", ["ppo2", "vpg", *slow("dqn", "rnd_cartpole", "actor_critic")])
@pytest.mark.parametrize(
    "task",
    [
        {"env": "tests.tasks:KeptClimbing-v0"},
        *slow({"env": "CartPole-v1", "env_wrapper": "tests.tasks:Rising"}),
    ],
)
def test_state_that_a_task_hands_over_comes_back(variant, task, tmp_path, capfd):
    whole = train(variant, tmp_path / "whole", **task)
    assert_same_run(stopped_and_resumed(variant, tmp_path / "parts", **task), whole)
    assert whole.episodes()["return"][-1] > whole.episodes()["return"][0]
    assert "environment" not in capfd.readouterr().err


@pytest.mark.parametrize("variant", ["ppo2", *slow("vpg", "rnd_cartpole")])
def test_a_count_that_a_task_keeps_to_itself_is_named_once(variant, tmp_path, capfd):
    stopped_and_resumed(variant, tmp_path, env="tests.tasks:Climbing-v0")
    (line,) = capfd.readouterr().err.splitlines()
    assert "environment's episodes did not come back" in line


@pytest.mark.slow
def test_a_curriculum_outlasts_a_change_of_ranks(tmp_path):
    run = train("ppo2", tmp_path, env="tests.tasks:KeptClimbing-v0", num_timesteps=640)
    before = run.episodes()["return"]
    after = tf_curiosity.resume(run, num_timesteps=768, num_ranks=2).episodes()["return"]
    assert after[len(before) :].min() >= before[-1] - 1 > 3
