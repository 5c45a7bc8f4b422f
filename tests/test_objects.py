"""A script's own objects as arguments, its callback, and the run that it gets back."""

import functools
import json
import subprocess
import sys
import textwrap

import gymnasium
import keras
import numpy as np
import pytest

import tf_curiosity
from examples.episodic_counts import EpisodicCounts
from examples.your_own_bonus import Autoencoder
from tests.helpers import assert_same_run, read_rows, slow, weights
from tests.tasks import Climbing, Paying
from tests.test_evaluation import train
from tf_curiosity import UserError
from tf_curiosity.config.objects import name_values


def cartpole():
    return gymnasium.make("CartPole-v1")


def spaces():
    return cartpole().observation_space, cartpole().action_space


@pytest.mark.parametrize("variant", ["ppo2", *slow("rnd_cartpole", "dqn", "vpg")])
@pytest.mark.parametrize("env", [cartpole, lambda: cartpole(), cartpole()], ids=["def", "λ", "env"])
def test_an_environment_as_an_object_gives_the_run_of_its_id(variant, env, unbroken, tmp_path):
    assert_same_run(train(variant, tmp_path, env=env), unbroken(variant))


def test_objects_are_not_stored_and_are_asked_for_again(unbroken, tmp_path, refused):
    objects = {"env": lambda: cartpole(), "env_wrapper": lambda env: Paying(env)}
    run = train("ppo2", tmp_path / "run", **objects, num_timesteps=640)
    assert "--env=<python>:CartPole-v1\n" in (run / "flags.cfg").read_text()
    assert {file.suffix for file in run.rglob("*.*") if "tfevents" not in file.name} == {
        *(".cfg", ".json", ".csv", ".lock", ".npz")
    }
    assert "pass it again" in refused("resume", run, "--num_timesteps=1280")
    with pytest.raises(UserError, match=r"env=\.\.\."):
        tf_curiosity.resume(str(run), num_timesteps=1280, env_wrapper=objects["env_wrapper"])
    with pytest.raises(UserError, match="trained with env='CartPole-v1', not 'Acrobot-v1'"):
        tf_curiosity.resume(str(run), **objects | {"env": gymnasium.make("Acrobot-v1")})
    tf_curiosity.resume(str(run), num_timesteps=1280, **objects)
    assert_same_run(run, unbroken("ppo2"))

    expected = tf_curiosity.evaluate(unbroken("ppo2"), episodes=2)
    export = tf_curiosity.export(run, tmp_path / "export")  # What `train` gave remembers them.
    assert tf_curiosity.evaluate(export, episodes=2, **objects) == expected
    in_their_place = {"env": "CartPole-v1", "env_wrapper": Paying}
    assert tf_curiosity.evaluate(str(run), episodes=2, **in_their_place) == expected
    assert tf_curiosity.load_policy(export)(np.zeros(4)) in (0, 1)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"env": lambda shared=cartpole(): shared}, "one environment twice"),  # noqa: B008
        ({"env": lambda: None}, "gives a NoneType"),
        ({"env": lambda: 1 / 0}, "ZeroDivisionError"),
        ({"env": 3}, "env= is a int"),
        ({"env": gymnasium.make_vec("CartPole-v1")}, "one gymnasium.Env"),
        ({"env": lambda: gymnasium.wrappers.NormalizeObservation(cartpole())}, "vec_normalize"),
        ({"env_wrapper": lambda env: None}, "no environment"),
        ({"bonus": lambda *spaces: 3}, "no tf_curiosity.Bonus"),
        ({"callback": 3}, "cannot be called"),
        ({"callback": print, "num_ranks": 2}, "leave one out"),
    ],
)
def test_a_wrong_object_is_refused(flags, words, tmp_path):
    with pytest.raises(UserError, match=words):
        train("ppo2", tmp_path, **flags)
    assert not list(tmp_path.iterdir())


def test_a_bonus_as_a_partial_or_an_instance_gives_the_run_of_its_name(tmp_path):
    short = {"num_timesteps": 256}
    name = "examples.episodic_counts:EpisodicCounts"
    named = train("ppo2", tmp_path / "0", bonus=name, bonus_kwargs={"cell": 0.5}, **short)
    partial = train(
        "ppo2", tmp_path / "1", bonus=functools.partial(EpisodicCounts, cell=0.5), **short
    )
    assert_same_run(partial, named)
    assert not partial.objects  # So the command line can go on with it.

    run = str(
        train("ppo2", tmp_path / "2", bonus=EpisodicCounts(*spaces(), 0.5), num_timesteps=128)
    )
    with pytest.raises(UserError, match=r"bonus=\.\.\."):
        tf_curiosity.resume(run, **short)
    with pytest.raises(UserError, match="with <python>:EpisodicCounts, not examples"):
        tf_curiosity.resume(run, bonus=EpisodicCounts, **short)
    with pytest.raises(UserError, match=r"0\.5.* not .*0\.1"):
        tf_curiosity.resume(run, bonus=EpisodicCounts(*spaces()), **short)
    assert_same_run(tf_curiosity.resume(run, bonus=EpisodicCounts(*spaces(), 0.5), **short), named)
    assert tf_curiosity.evaluate(run, episodes=2) == tf_curiosity.evaluate(named, episodes=2)


@pytest.mark.parametrize("variant", ["ppo2", *slow("rnd_cartpole", "dqn")])
def test_an_instance_is_trained_in_place_and_by_one_run_alone(variant, tmp_path):
    bonus = Autoencoder(*spaces()) + EpisodicCounts(*spaces())
    run = train(variant, tmp_path / "run", bonus=bonus, snapshot_every=1)
    last, first = bonus.get_weights(), min(int(x.stem[5:]) for x in run.glob("snapshots/*"))
    assert all(any(np.array_equal(x, y) for y in weights(run).values()) for x in last)
    tf_curiosity.export(run, tmp_path / "export", step=first)
    np.testing.assert_equal(bonus.get_weights(), last)
    with pytest.raises(UserError, match="trained by an earlier run"):
        train(variant, tmp_path / "again", bonus=bonus)
    with pytest.raises(UserError, match="was built for"):
        train(variant, tmp_path / "other", bonus=Autoencoder(*spaces()), env="Acrobot-v1")


@pytest.mark.slow
def test_our_classes_follow_the_seed_and_take_a_lambda_as_their_encoder(tmp_path):
    flags = {"bonus": functools.partial(tf_curiosity.RndBonus, width=1), "num_timesteps": 64}
    flags["encoder"] = lambda: keras.layers.Dense(7)
    first, second = (weights(train("ppo2", tmp_path / str(x), seed=x, **flags)) for x in (0, 1))
    fixed = [name for name in first if "target" in name and name.endswith("kernel")]
    assert any(first[name].shape == (4, 7) for name in fixed)
    assert not any(np.array_equal(first[name], second[name]) for name in fixed)


SCRIPT = """
    import functools, os, gymnasium, tf_curiosity

    class Task(gymnasium.Wrapper):
        def __init__(self):
            super().__init__(gymnasium.make("CartPole-v1"))

    class Doubled(gymnasium.RewardWrapper):
        def reward(self, reward):
            return 2 * reward

    class Constant(tf_curiosity.Bonus):
        def __init__(self, observation_space, action_space, value):
            super().__init__(observation_space, action_space)
            self.value = value

        def episodic_reward(self, *arguments):
            return self.value

    os.write(2, b"loaded")  # TensorFlow has its say as the script imports it.
    objects = {"env": Task, "env_wrapper": Doubled, "bonus": functools.partial(Constant, value=3)}
    small = {"config": "ppo2_tiny", "env_workers": 1, "eval_every": 256, "quiet": True}
    tf_curiosity.train("ppo2", logdir="run", num_ranks=RANKS, num_timesteps=256, **small, **objects)
    tf_curiosity.resume("run", num_timesteps=512, quiet=True, **objects)
"""


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_scripts_classes_reach_workers_and_ranks_in_silence(ranks, tmp_path):
    code = textwrap.dedent(SCRIPT).replace("RANKS", str(ranks))
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr[-6:]) == (0, b"", b"loaded")
    run = tf_curiosity.Run(tmp_path / "run")
    assert (run.episodes()["return"] == 2 * run.episodes()["length"]).all()
    assert set(run.progress()["bonus/raw_mean"]) == {3}
    assert np.isfinite(run.progress()["eval_return"]).sum() == 2


def test_a_callback_gets_each_iterations_scalars_and_may_stop_the_run(unbroken, tmp_path, capfd):
    whole, rows = unbroken("ppo2"), []
    capfd.readouterr()
    run = train(
        "ppo2",
        tmp_path,
        checkpoint_seconds=1e6,
        quiet=True,
        callback=lambda x: rows.append(x) or len(rows) < 3,
    )
    assert capfd.readouterr() == ("", "")
    assert (
        [row["env_steps"] for row in rows] == run.progress()["env_steps"].tolist() == [64, 128, 192]
    )
    np.testing.assert_allclose(
        [x["loss/value_loss"] for x in rows], run.progress()["loss/value_loss"]
    )
    assert json.dumps(rows)

    with pytest.raises(KeyError, match="misspelt"):
        tf_curiosity.resume(run, callback=lambda scalars: scalars["misspelt"])
    assert weights(run, 256)  # It has saved first.
    with pytest.raises(SystemExit):
        tf_curiosity.resume(run, callback=lambda scalars: sys.exit())
    assert weights(run, 320)
    assert_same_run(tf_curiosity.resume(run, callback=rows.append), whole)


def test_a_runs_logs_are_columns(unbroken, tmp_path):
    run = unbroken("rnd")
    for columns, name in (run.progress(), "progress.csv"), (run.episodes(), "episodes.csv"):
        rows = read_rows(run / name)
        assert list(columns) == list(rows[0])
        assert {len(column) for column in columns.values()} == {len(rows)}
    assert run.progress()["env_steps"].tolist() == [64, 128, 192, 256, 320, 384]
    assert np.isnan(run.progress()["episode_return"][0])
    assert run.episodes()["rooms"][0] == "[1]"
    with pytest.raises(UserError, match="not a run folder"):
        tf_curiosity.Run(tmp_path).progress()


@pytest.mark.slow
def test_a_sweep_takes_and_varies_objects(tmp_path, capfd):
    class Constant(tf_curiosity.Bonus):
        def __init__(self, observation_space, action_space, value):
            super().__init__(observation_space, action_space)
            self.value = value

        def episodic_reward(self, *arguments):
            return self.value

    bonuses = [functools.partial(Constant, value=value) for value in (2, 3)]
    flags = {"config": "ppo2_tiny", "num_timesteps": 64, "seeds": [0], "logdir": tmp_path}
    flags |= {"env": lambda: gymnasium.make("Acrobot-v1"), "quiet": True}
    tf_curiosity.sweep("ppo2", vary={"bonus": bonuses}, jobs=2, **flags)
    assert capfd.readouterr() == ("", "")
    result = tf_curiosity.compare(tmp_path, y="bonus/raw_mean")
    means = {group.flags["bonus"][-16:]: group.mean for group in result.groups}
    assert means == {"Constant_value_2": 2, "Constant_value_3": 3}

    assert tf_curiosity.export(
        next(tmp_path.glob("*value_3*0")), tmp_path / "export", bonus=bonuses[1], env=flags["env"]
    )

    with pytest.raises(UserError, match="an instance of its own"):
        tf_curiosity.sweep("ppo2", bonus=Constant(*spaces(), 1), **flags)
    with pytest.raises(UserError, match="put it in a module"):
        tf_curiosity.sweep("ppo2", submit="local", **flags)


def test_objects_that_differ_get_labels_that_differ():
    def maker(name):
        def thunk():
            return gymnasium.make(name)

        return thunk

    lakes = [gymnasium.make("FrozenLake-v1", is_slippery=each) for each in (False, True)]
    names, _ = name_values("env", [maker("CartPole-v1"), maker("Acrobot-v1"), *lakes])
    assert names[1:3] == ["<python>:Acrobot-v1", "<python>:FrozenLake-v1_is_slippery_false"]
    sizes = [(8, 8), (64, 64), np.int64(2), np.float32(-2), np.float32(2), tuple(range(99))]
    names, lent = name_values("bonus", [functools.partial(Autoencoder, size=x) for x in sizes])
    assert len(lent) == len(sizes)
    assert names[0] == "<python>:Autoencoder_size_8_8"
    with pytest.raises(UserError, match="two objects have the label <python>:CartPole-v1"):
        name_values("env", [lambda: cartpole(), lambda: cartpole()])


class Rebuilt(Climbing, gymnasium.utils.EzPickle):
    def __init__(self):
        Climbing.__init__(self)
        gymnasium.utils.EzPickle.__init__(self)


def test_an_instance_whose_copies_would_lack_its_changes_is_refused():
    assert name_values("env", [Rebuilt()])[0] == ["<python>:Rebuilt"]
    (changed := Rebuilt()).episodes = 30
    with pytest.raises(UserError, match="loses what was changed"):
        name_values("env", [changed])
