import random
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_curiosity
from tests.helpers import assert_same_run, read_rows, weights
from tf_curiosity import UserError, garage
from tf_curiosity.algorithms.garage.settings import NONLINEARITIES
from tf_curiosity.commands.agents import read_settings
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.training.off_policy import acting

SMALL = {"steps_per_epoch": 2, "n_train_steps": 2, "min_buffer_size": 8, "evaluation_episodes": 1}


class Critic(keras.Model):
    """It has no `get_config`, so Keras could not clone it."""

    def __init__(self, units):
        super().__init__()
        self.stack = [keras.layers.Dense(units, "elu"), keras.layers.Dense(1)]

    def call(self, inputs):
        return self.stack[1](self.stack[0](tf.concat(inputs, axis=1)))


def ddpg_of_own_models(logdir, last_layers=None, **flags):
    garage.set_seed(1)
    env = garage.normalize(garage.PointEnv(goal=np.array([0.3, 0.3]), max_episode_length=5))
    policy = keras.Sequential(
        [keras.layers.Dense(8), *(last_layers or [keras.layers.Dense(2, "tanh")])]
    )
    noise = garage.AddOrnsteinUhlenbeckNoise(env.spec, policy, sigma=0.2)
    buffer = garage.PathBuffer(capacity_in_transitions=100)
    algo = garage.DDPG(
        env.spec, policy, Critic(6), buffer, exploration_policy=noise, **SMALL | flags
    )
    trainer = garage.Trainer(logdir)
    trainer.setup(algo, env)
    return trainer, policy


def test_a_scripts_own_models_train_resume_and_export(tmp_path, refused):
    whole = ddpg_of_own_models(tmp_path / "whole")[0].train(n_epochs=3, batch_size=8)
    run = ddpg_of_own_models(tmp_path / "run")[0].train(n_epochs=1, batch_size=8)
    assert "Trainer" in refused("resume", run, "--num_timesteps=100")

    with pytest.raises(UserError, match=r"qf_lr=0\.5"):
        ddpg_of_own_models(run, qf_lr=0.5)[0].resume(n_epochs=3)

    trainer, policy = ddpg_of_own_models(run)
    assert_same_run(trainer.resume(n_epochs=3), whole)
    export = trainer.export(tmp_path / "export")
    model, seen = tf.saved_model.load(str(export)), tf.ones((1, 3))
    action = model.signatures["serving_default"](observation=seen)["action"]
    np.testing.assert_allclose(action, 0.1 * policy(seen), rtol=1e-5)
    assert tf_curiosity.evaluate(export, episodes=1).lengths[0] <= 5


def in_numpy(x):
    return tf.ensure_shape(tf.numpy_function(np.tanh, [x[:, :2]], tf.float32), (None, 2))


@pytest.mark.parametrize(
    ("layer", "words"),
    [
        (lambda: keras.layers.Dense(3), r"policy gives float32 \(2, 3\).*\(2, 2\)"),
        (lambda: keras.layers.Dense(2, dtype="float64"), "float64"),
        (lambda: keras.layers.Lambda(in_numpy, (2,)), "jit_compile=False"),
        (lambda: keras.layers.Lambda(lambda x: x[: len(x), :2], (2,)), "any size"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_before_the_run_is_made(layer, words, tmp_path):
    with pytest.raises(UserError, match=words):
        ddpg_of_own_models(tmp_path / "run", [layer()])[0].train(n_epochs=1, batch_size=8)
    assert not (tmp_path / "run").exists()


def test_mistakes_in_putting_parts_together_are_named(tmp_path):
    env = garage.GymEnv("Pendulum-v1", max_episode_length=np.inf)
    policy, qf = garage.ContinuousMLPPolicy(env), garage.ContinuousMLPQFunction(env.spec)
    buffer, setup = garage.PathBuffer(1e5), garage.Trainer(tmp_path).setup
    for words, mistake in {
        "places": lambda: garage.DDPG(env.spec, qf, policy, buffer),
        "PathBuffer": lambda: garage.DDPG(env.spec, policy, qf, 1000),
        "n_envs": lambda: setup(garage.DDPG(env.spec, policy, qf, buffer, sampler="local"), env),
        "DDPG or the like": lambda: setup(env, garage.DDPG(env.spec, policy, qf, buffer)),
        "GymEnv": lambda: garage.normalize("Pendulum-v1"),
    }.items():
        with pytest.raises(UserError, match=words):
            mistake()


def td3(env):
    policy = garage.ContinuousMLPPolicy(env.spec, hidden_sizes=[5], hidden_nonlinearity=tf.nn.tanh)
    qf, qf2 = (garage.ContinuousMLPQFunction(env.spec, action_merge_layer=0) for _ in range(2))
    noise = garage.AddGaussianNoise(env.spec, policy, total_timesteps=64, min_sigma=0.5)
    algo = garage.TD3(
        env.spec, policy, qf, qf2, garage.PathBuffer(1e3), exploration_policy=noise, **SMALL
    )
    return algo, policy, "AddGaussianNoise/Sigma"


def dqn(env):
    qf = garage.DiscreteCNNQFunction(
        env.spec, ((4, (3, 2)),), (2,), hidden_sizes=(8,), dueling=True, max_pooling=True
    )
    policy = garage.DiscreteQFArgmaxPolicy(env.spec, qf)
    noise = garage.EpsilonGreedyPolicy(env.spec, policy, 64, min_epsilon=0.5, decay_ratio=1)
    algo = garage.DQN(
        env.spec, policy, qf, garage.PathBuffer(1e3), exploration_policy=noise, **SMALL
    )
    return algo, qf, "EpsilonGreedyPolicy/Epsilon"


@pytest.mark.parametrize(("build", "env_id"), [(td3, "Pendulum-v1"), (dqn, "NoisyTV-v0")])
def test_a_run_of_our_networks_needs_no_script_afterwards(build, env_id, tmp_path):
    env = garage.GymEnv(env_id, max_episode_length=5)
    algo, network, column = build(env)
    trainer = garage.Trainer(tmp_path, seed=3)
    trainer.setup(algo, env)
    run = trainer.train(n_epochs=2, batch_size=8)
    assert [float(row[column]) for row in read_rows(run / "progress.csv")] == [0.875, 0.75]
    assert any(np.array_equal(network.get_weights()[0], each) for each in weights(run).values())
    export = trainer.export(tmp_path / "export")
    assert tf_curiosity.evaluate(run, episodes=2) == tf_curiosity.evaluate(export, episodes=2)


@pytest.mark.slow
def test_a_td3_run_that_starts_again_still_starts_with_equal_critics(tmp_path):
    def trainer():
        env = garage.GymEnv("Pendulum-v1", max_episode_length=5)
        made = garage.Trainer(tmp_path, start_critics="equal")
        made.setup(td3(env)[0], env)
        return made

    trainer().train(n_epochs=1, batch_size=8)
    for path in tmp_path.iterdir():  # as if it had been killed before its first checkpoint
        if path.name not in ("flags.cfg", "run.json"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    trainer().resume()
    start = weights(tmp_path, 0)
    for name in (name for name in start if name.startswith("qf/")):
        np.testing.assert_array_equal(start[name], start[name.replace("qf/", "qf2/")])


def test_layers_that_share_an_initialiser_start_apart():
    spec, shared = garage.GymEnv("CartPole-v1").spec, keras.initializers.RandomNormal(stddev=5)
    qf = garage.DiscreteMLPDuelingQFunction(spec, hidden_sizes=(4, 4), hidden_w_init=shared)
    kernels = [each for each in qf.get_weights() if each.shape == (4, 4)]
    assert len(np.unique(kernels, axis=0)) == 4
    assert np.std(kernels) > 3


def wide_ddpg(logdir, own_policy):
    env = garage.GymEnv("tests.awkward:Echo-v0", env_kwargs={"low": [-100], "high": [100]})
    np.testing.assert_equal(env.spec.action_space.high, [100])
    policy = garage.ContinuousMLPPolicy(env.spec, hidden_sizes=(4,))
    if own_policy:
        policy = keras.Sequential([policy, keras.layers.Rescaling(env.spec.action_space.high)])
    buffer, trainer = garage.PathBuffer(capacity_in_transitions=100), garage.Trainer(logdir)
    trainer.setup(garage.DDPG(env.spec, policy, Critic(4), buffer, **SMALL), env)
    return trainer, policy


@pytest.mark.parametrize("own_policy", [False, True])
def test_actions_span_wide_bounds_whoever_made_the_networks(own_policy, tmp_path):
    trainer, policy = wide_ddpg(tmp_path / "run", own_policy)
    trainer.train(n_epochs=1, batch_size=8)
    model, seen = tf.saved_model.load(trainer.export(tmp_path / "export")), np.ones((1, 1))
    action = model.signatures["serving_default"](observation=seen)["action"]
    np.testing.assert_allclose(action, policy(seen) * (1 if own_policy else 100), rtol=1e-5)


def test_a_script_chooses_its_atari_frames():
    assert garage.GymEnv("ALE/Pong-v5").spec.observation_space.shape == (84, 84, 4)
    raw = garage.GymEnv("ALE/Pong-v5", env_kwargs={"frameskip": 2}, atari_frames="raw")
    assert raw.spec.observation_space.shape == (210, 160, 3)


class SmallPolicy(garage.ContinuousMLPPolicy):
    def __init__(self, env_spec):
        super().__init__(env_spec, hidden_sizes=(4,))

    def call(self, observations):
        assert observations.shape[1:] == (3,)
        return super().call(observations)


class ClippingPolicy(SmallPolicy):
    def call(self, observations):
        return super().call(tf.clip_by_value(observations, -1e6, 1e6))


class RewiredPolicy(SmallPolicy):
    def __init__(self, env_spec):
        super().__init__(env_spec)
        self.mlp.stack[0].activation = keras.activations.elu


def set_up(algo, env, logdir=None):
    trainer = garage.Trainer(logdir)
    trainer.setup(algo, env)
    return trainer


def ddpg_of(policy_class, logdir=None):
    env = garage.GymEnv("Pendulum-v1", max_episode_length=5)
    qf = garage.ContinuousMLPQFunction(env.spec, hidden_sizes=(5,))
    algo = garage.DDPG(env.spec, policy_class(env.spec), qf, garage.PathBuffer(100), **SMALL)
    return set_up(algo, env, logdir)


@pytest.mark.parametrize(
    ("policy_class", "is_ours"),
    [(SmallPolicy, True), (ClippingPolicy, False), (RewiredPolicy, False)],
)
def test_a_subclass_counts_as_ours_by_what_it_computes(policy_class, is_ours):
    trainer = ddpg_of(policy_class)
    state, settings = random.getstate(), trainer._settings()
    assert random.getstate() == state
    assert settings.script_networks != is_ours
    assert settings.qf.hidden_sizes == (5,)
    assert settings.action_options() == {"scaled": "all" if is_ours else "none"}
    agent = trainer._parts()[0]._build_agent(settings, settings.environment().spaces())
    assert (acting._plain_mlp(agent) is not None) == is_ours


def test_a_run_of_a_harmless_subclass_needs_no_script_afterwards(tmp_path):
    trainer = ddpg_of(SmallPolicy, tmp_path / "run")
    run, export = trainer.train(n_epochs=1, batch_size=8), trainer.export(tmp_path / "export")
    assert tf_curiosity.evaluate(run, episodes=1) == tf_curiosity.evaluate(export, episodes=1)


def test_a_script_resumes_a_run_that_describes_none_of_its_networks(tmp_path):
    """As earlier releases stored any run with a subclass."""
    trainer = ddpg_of(SmallPolicy, tmp_path)
    flags = {"policy.hidden_sizes": (64, 64), "qf.hidden_sizes": (32, 32)}
    trainer._flags = flags | {"action_scaling": "original"}
    trainer.train(n_epochs=1, batch_size=8)
    assert read_settings(RunFolder(tmp_path)).script_networks
    assert len(read_rows(ddpg_of(SmallPolicy, tmp_path).resume(n_epochs=2) / "progress.csv")) == 2


def test_flags_describe_each_nonlinearity_and_only_like_critics():
    env = garage.GymEnv("Pendulum-v1")
    functions = [getattr(tf.nn, name, None) for name in NONLINEARITIES]
    options = {"hidden_sizes": (2,), "action_merge_layer": 0}
    for first, second in [*zip(NONLINEARITIES, functions, strict=True), ("relu", "tanh")]:
        critics = (
            garage.ContinuousMLPQFunction(env.spec, hidden_nonlinearity=each, **options)
            for each in (first, second)
        )
        algo = garage.TD3(env.spec, SmallPolicy(env.spec), *critics, garage.PathBuffer(1e5))
        assert set_up(algo, env)._settings().script_networks == (second == "tanh"), first


def test_on_policy_subclasses_count_as_ours_unless_they_compute_otherwise():
    class Policy(garage.GaussianMLPPolicy):
        pass

    class DoublingPolicy(Policy):
        def from_features(self, features):
            return super().from_features(2 * features)

    class Ridge(garage.LinearFeatureBaseline):
        def __init__(self, env_spec):
            super().__init__(env_spec, reg_coeff=0.5)

    class Zero(Ridge):
        def predict_all(self, paths):
            return 0 * super().predict_all(paths)

    def settings_of(policy, baseline):
        env = garage.GymEnv("Pendulum-v1")
        return set_up(garage.PPO(env.spec, policy(env.spec), baseline(env.spec)), env)._settings()

    plain = settings_of(Policy, Ridge)
    assert not plain.script_networks
    assert (plain.baseline.name, plain.baseline.reg_coeff) == ("Ridge", 0.5)
    assert settings_of(DoublingPolicy, Ridge).script_networks
    assert settings_of(Policy, Zero).script_networks
