"""The package as one part of a user's program."""

import concurrent.futures
import subprocess
import sys
import types

import gymnasium
import keras
import numpy as np
import pytest
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

import tf_curiosity
from examples.your_own_bonus import Autoencoder
from tests.helpers import assert_same_run, read_rows, slow, tiny, tiny_settings
from tf_curiosity import baselines, garage
from tf_curiosity.envs.vector import VectorEnv
from tf_curiosity.networks.distributions import parameters

SETTINGS = """
import os, random, signal
import keras, numpy as np, tensorflow as tf

def settings():
    config = tf.config
    return (
        config.threading.get_intra_op_parallelism_threads(),
        config.threading.get_inter_op_parallelism_threads(),
        config.experimental.tensor_float_32_execution_enabled(),
        config.optimizer.get_jit(),
        config.optimizer.get_experimental_options(),
        config.functions_run_eagerly(),
        config.get_soft_device_placement(),
        tf.get_logger().level,
        keras.config.dtype_policy().name,
        keras.config.image_data_format(),
        {name: value for name, value in os.environ.items() if name.startswith(("TF_", "CUDA"))},
        random.getstate(),
        np.random.get_state()[1].tolist(),
        signal.getsignal(signal.SIGTERM),
    )

before = settings()
from tf_curiosity import *
from tf_curiosity.baselines import *
from tf_curiosity.garage import *
assert settings() == before
tf.config.threading.set_intra_op_parallelism_threads(3)  # This fails once an op has run.
"""


def test_importing_every_public_name_changes_no_global_setting():
    subprocess.run([sys.executable, "-c", SETTINGS], env={}, check=True)


@pytest.mark.slow
def test_two_loaded_agents_and_one_in_training_share_a_process(unbroken, tmp_path):
    policy = baselines.load_policy(unbroken("ppo2"))
    export = tf_curiosity.export(unbroken("rnd_cartpole"), tmp_path / "export")
    seen = np.random.default_rng(0).standard_normal((5, 4), np.float32)

    def play():
        return policy.value(seen).tolist(), tf_curiosity.evaluate(export, episodes=1)

    alone, whole = play(), unbroken("td3")
    algorithm, flags = tiny("td3", logdir=tmp_path / "run")
    with concurrent.futures.ThreadPoolExecutor() as threads:
        training, meanwhile = threads.submit(tf_curiosity.train, algorithm, **flags), []
        while not training.done():
            meanwhile.append(play())
    assert len(meanwhile) > 1
    assert all(each == alone for each in meanwhile)
    assert_same_run(training.result(), whole)


@pytest.mark.parametrize("algorithm", ["dqn", *slow("vpg", "ppo2", "actor_critic")])
def test_an_environment_may_use_tensorflow_itself(algorithm, tmp_path):
    @tf.function(input_signature=[tf.TensorSpec(())], autograph=False)
    def learned_reward(x):
        return tf.cond(x > 0, lambda: x * 0 + 2, lambda: x)

    def make():
        env = gymnasium.make("CartPole-v1")
        return gymnasium.wrappers.TransformReward(env, lambda x: float(learned_reward(x)))

    gymnasium.register(name := f"Learned_{algorithm}-v0", make, max_episode_steps=20)
    algorithm, flags = tiny(algorithm, env=name, logdir=tmp_path)
    episodes = read_rows(tf_curiosity.train(algorithm, **flags) / "episodes.csv")
    assert {float(row["return"]) / int(row["length"]) for row in episodes} == {2}

    # Such a function cannot be pickled, which must not keep other environments from the workers.
    with VectorEnv(tiny_settings("ppo2").environment(), [0]) as envs:
        assert envs.reset().shape == (1, 4)
    with pytest.raises(tf_curiosity.UserError, match="module:Id"):
        VectorEnv(tiny_settings("ppo2", env=name).environment(), [0])


VECTORS, PICTURES = Box(-np.inf, np.inf, (3,)), Box(0, 255, (16, 16, 1), np.uint8)
TORQUES, BUTTONS = Box(-2, 2, (2,)), Discrete(3)
ROBOT, GAME, MAZE = (
    types.SimpleNamespace(observation_space=seen, action_space=taken)
    for seen, taken in [(VECTORS, TORQUES), (PICTURES, BUTTONS), (Discrete(5), BUTTONS)]
)


def batch(space):
    space.seed(0)
    values = np.stack([space.sample() for _ in range(4)])
    return tf.constant(values, tf.int32 if space is BUTTONS else None)


def bonus(kind, spaces, **options):
    seen, taken = spaces.observation_space, spaces.action_space
    model = kind(seen, taken, **options)
    tf_curiosity.BonusTrainer(model, lr=0.01).update(batch(seen), batch(taken), batch(seen))
    return model, (batch(seen), batch(taken), batch(seen))


def network(kind, spaces, *arguments, **options):
    return kind(spaces, *arguments, **options), (batch(spaces.observation_space),)


def encoder():
    return garage.GaussianMLPEncoder((3, 2), std_share_network=True)


MODELS = {
    "rnd": lambda: bonus(tf_curiosity.RndBonus, GAME, width=1),
    "own bonus": lambda: bonus(Autoencoder, ROBOT),
    "actor": lambda: network(
        garage.ContinuousMLPPolicy,
        ROBOT,
        hidden_nonlinearity=tf.nn.gelu,
        hidden_w_init=keras.initializers.HeNormal(),
        seed=np.random.default_rng(0),
    ),
    "dynamics": lambda: bonus(tf_curiosity.RndDynamicsBonus, MAZE),
    **{
        name: lambda name=name: bonus(
            tf_curiosity.CuriosityBonus, GAME, feat_learning=name, hidsize=8, feat_dim=8
        )
        for name in ("none", "idf", "vaesph", "pix2pix")
    },
    "critic": lambda: (garage.ContinuousMLPQFunction(ROBOT), ([batch(VECTORS), batch(TORQUES)],)),
    "dueling": lambda: network(garage.DiscreteMLPDuelingQFunction, MAZE),
    "cnn": lambda: network(garage.DiscreteCNNQFunction, GAME, [(4, (3, 3))], [2]),
    "argmax": lambda: network(
        garage.DiscreteQFArgmaxPolicy, MAZE, garage.DiscreteMLPQFunction(MAZE)
    ),
    "categorical": lambda: network(garage.CategoricalMLPPolicy, MAZE, name="player"),
    "gaussian": lambda: network(garage.GaussianMLPPolicy, ROBOT, adaptive_std=True),
    "encoder": lambda: (encoder(), (batch(VECTORS),)),
    "skills": lambda: (
        garage.GaussianMLPTaskEmbeddingPolicy(ROBOT, encoder()),
        (batch(VECTORS), batch(TORQUES)),
    ),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", [*list(MODELS)[:3], *slow(*list(MODELS)[3:])])
def test_a_model_comes_back_from_a_keras_file(name, tmp_path):
    model, inputs = MODELS[name]()
    rng = np.random.default_rng(0)
    model.set_weights([each + 0.1 * rng.random(each.shape) for each in model.get_weights()])
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")

    def outputs(of):
        result = of(*inputs)
        return [np.asarray(x) for x in ([result] if tf.is_tensor(result) else parameters(result))]

    assert (type(loaded), loaded.name) == (type(model), model.name)
    assert len(loaded.trainable_weights) == len(model.trainable_weights)
    np.testing.assert_equal(loaded.get_weights(), model.get_weights())
    np.testing.assert_equal(outputs(loaded), outputs(model))


@pytest.mark.filterwarnings("ignore:.*not yet been built")
def test_a_bonus_that_was_never_used_loads_too(tmp_path):
    Autoencoder(VECTORS, TORQUES).save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded(batch(VECTORS), batch(TORQUES), batch(VECTORS)).shape == (4,)
