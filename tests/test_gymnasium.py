"""Environments other than the originals' Atari."""

import json
import subprocess
import sys

import gymnasium
import imageio_ffmpeg
import numpy as np
import pytest
import tensorflow as tf

import tf_curiosity
from tests.helpers import read_rows, results, slow
from tests.tasks import Noise
from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.algorithms.rnd import assembly
from tf_curiosity.algorithms.rnd.settings import RndSettings
from tf_curiosity.bin.main import main
from tf_curiosity.envs.vector import VectorEnv
from tf_curiosity.features.options import FEATURE_SPACES
from tf_curiosity.networks.convolution import nature_windows
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.runs.archives import Archives

NOISE = "tests.tasks:Noise-v0"


def train(logdir, algorithm="curiosity", **flags):
    flags = {"env": NOISE, "max_episode_steps": 5, "num_timesteps": 64} | flags
    return tf_curiosity.train(algorithm, config=f"{algorithm}_tiny", logdir=logdir, **flags)


@pytest.mark.parametrize(
    "ending",
    [
        {"env_kwargs": '{"terminate_at": 3}'},
        {"env_kwargs": '{"max_episode_steps": 3}'},
        {"max_episode_steps": 3},
    ],
    ids=["termination", "its own time limit", "our time limit"],
)
def test_every_step_around_the_ends_of_episodes(ending):
    sizes = {"num_env": 2, "nminibatches": 1, "nsteps": 4, "warmup_steps": 0}
    settings = RndSettings(env="tests.tasks:Counting-v0", reward_scale=2, **sizes, **ending)
    agent = assembly.build_agent(settings, settings.environment().spaces())
    with assembly.open_loop(settings, agent) as loop:
        list(loop.warm_up())
        collected = [loop.collector.collect(np.random.default_rng(i)) for i in range(3)]

    # An episode's final observation, of step 3, gives way to the next episode's first.
    seen = [[episode, step] for episode in range(1, 6) for step in range(3)]
    actions = np.concatenate([each.rollout.actions for each in collected], axis=1)
    paid = np.array([100 * episode + step + 1 for episode, step in seen[:12]]) + actions / 2
    for i, (rollout, _, _) in enumerate(collected):
        for env in range(2):
            assert rollout.observations[env].tolist() == seen[4 * i : 4 * i + 5]
            assert rollout.news[env].tolist() == [t % 3 == 0 for t in range(4 * i, 4 * i + 5)]
            np.testing.assert_equal(rollout.rewards[env], 2 * paid[env, 4 * i : 4 * i + 4])
    assert [
        (step, e.total_reward, e.length) for each in collected for step, e in each.episodes
    ] == [(2 * end, paid[env, end - 3 : end].sum(), 3) for end in (3, 6, 9, 12) for env in range(2)]


@pytest.mark.parametrize(
    "env",
    [
        "Acrobot-v1",
        "CartPole-v1",
        "FrozenLake-v1",
        "MountainCarContinuous-v0",
        "NoisyTV-v0",
        "ALE/Pong-v5",
    ],
)
def test_a_restored_task_goes_on_exactly(env, tmp_path):
    spec = RndSettings(env=env, max_episode_steps=40).environment()
    with VectorEnv(spec, [1], 1) as one, VectorEnv(spec, [2], 1) as other:
        one.action_space.seed(0)
        actions = [np.array([one.action_space.sample()]) for _ in range(110)]
        one.reset()
        for action in actions[:55]:
            one.step(action)
        Archives(tmp_path).save(0, one.get_state())
        other.set_state(Archives(tmp_path).load(0))
        for action in actions[55:]:
            np.testing.assert_equal(other.step(action), one.step(action))


def test_resume_says_so_when_episodes_cannot_be_restored(tmp_path, capsys):
    run = train(tmp_path, env_kwargs={"fault": "unseeded"}, max_episode_steps=10)
    tf_curiosity.resume(run, num_timesteps=128)
    assert "cannot be restored" in capsys.readouterr().err
    ends = [(row["step"], row["length"]) for row in read_rows(run / "episodes.csv")]
    assert ends == [("40", "10")] * 4 + [("104", "10")] * 4


@pytest.mark.parametrize(
    ("fault", "words"),
    [("raises", "a fault of the task.* at .*tasks.py, line"), ("shape", r"shape \(1,\)")],
)
@pytest.mark.parametrize("algorithm", ["rnd", "curiosity"])
def test_a_task_that_misbehaves_stops_the_run_with_the_cause(algorithm, fault, words, tmp_path):
    with pytest.raises(tf_curiosity.RunError, match=f"{words}.*tf-curiosity resume"):
        train(tmp_path, algorithm, env_kwargs={"fault": fault})


@pytest.mark.parametrize(
    ("shape", "dtype", "read_as"),
    [
        ((2, 3), "float64", (6,)),
        ((3, 25, 37), "float32", (25, 37, 3)),
        *slow(
            ((), "float32", (1,)),
            ((7, 7, 3), "uint8", (7, 7, 3)),
            ((9, 30), "uint8", (9, 30, 1)),
            ((2, 9, 8, 3), "uint8", (9, 8, 6)),
        ),
    ],
)
def test_every_network_fits_itself_to_the_observations(shape, dtype, read_as):
    env = Noise(shape, dtype, actions="box")
    assert ObservationFormat(env.observation_space).shape == read_as
    observations = np.stack([env.reset(seed=seed)[0] for seed in range(3)])
    forms = [("rnd", {"dynamics_bonus": True, "policy_size": "small"})]
    forms += [
        ("curiosity", {"feat_learning": f, "hidsize": 8, "feat_dim": 8}) for f in FEATURE_SPACES
    ]
    for name, flags in forms:
        algorithm = ALGORITHMS[name]
        settings = algorithm.settings_class(env=NOISE, **flags)
        agent = algorithm.assembly().build_agent(settings, env)
        policy, bonus = agent.policy, agent.bonus
        bonus.observe(observations)
        state = tf.zeros((3, policy.state_size))
        actions = policy.one_step(
            tf.constant(observations), tf.zeros(3), state, {}
        ).distribution.mode()
        assert actions.shape == (3, 2)
        rewards = bonus(observations, actions, observations[::-1]).numpy()
        assert np.isfinite(rewards).all()
        assert len(set(rewards)) == 3


def test_convolutions_fit_a_picture_of_any_size():
    for side in range(1, 1000):
        left = side
        for size, stride in nature_windows((side, side), last_size=4):
            assert stride <= size <= left
            left = (left - size) // stride + 1
        assert left <= 17


@pytest.mark.parametrize("shape", [(2, 5, 6), (8, 20, 30), (2, 5, 6, 3)])
def test_a_stack_of_pictures_becomes_channels(shape):
    space = gymnasium.spaces.Box(0, 255, shape, np.uint8)
    stack = space.sample()
    np.testing.assert_array_equal(
        ObservationFormat(space).arrange(stack[None])[0], np.dstack(stack)
    )


def test_json_is_all_that_evaluate_prints_whatever_the_task_does(tmp_path, capsys):
    run = train(tmp_path, env_kwargs={"fault": "prints"}, num_timesteps=1)
    capsys.readouterr()
    assert main(["evaluate", str(run), "--json", "--episodes=1"]) == 0
    assert json.loads(capsys.readouterr().out)["lengths"] == [5]


def test_an_export_imports_nothing_unless_asked_and_keeps_actions_in_bounds(tmp_path, refused):
    run = train(tmp_path / "run", env_kwargs={"actions": "box"})
    export = tf_curiosity.export(run, tmp_path / "export")
    assert tf_curiosity.evaluate(export, env=NOISE, episodes=1).lengths == [5]
    assert "renders" in refused("evaluate", export, f"--env={NOISE}", f"--video={tmp_path}/a.mp4")
    assert "Discrete(3)" in refused("evaluate", export, f"--env={NOISE}", "--env_kwargs={}")
    assert "Box([3], float32)" in refused("evaluate", export, "--env=CartPole-v1")

    sample = tf.saved_model.load(str(export)).signatures["sample"]
    actions = sample(observation=tf.zeros((200, 3)), seed=tf.constant([0, 1]))["action"].numpy()
    assert all(action in Noise(actions="box").action_space for action in actions)
    assert ((actions > [-0.1, 2]) & (actions < [0.1, 3])).mean(axis=0).min() > 0.2

    asset = export / "assets" / "tf_curiosity.json"
    asset.write_text(asset.read_text().replace("tests.tasks", "wave"))
    assert "--env=wave:Noise-v0" in refused("evaluate", export)
    assert "wave" not in sys.modules


@pytest.mark.slow
def test_evaluate_plays_other_settings_and_films_a_task(unbroken, tmp_path):
    run, video = unbroken("rnd_pendulum"), tmp_path / "pendulum.mp4"
    usual = tf_curiosity.evaluate(run, episodes=1, video=video)
    assert tf_curiosity.evaluate(run, episodes=1, env_kwargs={"g": 1.0}) != usual
    assert next(imageio_ffmpeg.read_frames(video))["size"] == (500, 500)


def test_a_script_can_register_its_own_task_and_needs_no_main_guard(tmp_path):
    script = """
import gymnasium, numpy
from tf_curiosity.algorithms.rnd.settings import RndSettings
from tf_curiosity.envs.vector import VectorEnv

class Mine(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(9)
    def reset(self, seed, options):
        return 7, {}
    def close(self):
        print("closed", flush=True)

gymnasium.register("Mine-v0", Mine)
gymnasium.register("Wrapped-v0", lambda: gymnasium.make("Mine-v0", disable_env_checker=True))
with VectorEnv(RndSettings(env="Wrapped").environment(), [0]) as envs:
    print(envs.reset(), flush=True)
"""
    (tmp_path / "script.py").write_text(script)
    printed = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
    assert printed.split() == ["closed", "[7]", "closed"]


def test_a_module_in_the_current_folder_is_found(tmp_path, monkeypatch):
    registration = "import gymnasium\ngymnasium.register('Here-v0', 'tests.tasks:Noise')\n"
    (tmp_path / "right_here.py").write_text(registration)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    run = train("run", env="right_here:Here-v0", env_kwargs={"shape": [2]})
    assert len(results(run)[0]) == 2
    assert json.dumps({"shape": [2]}) in (run / "flags.cfg").read_text()
