"""What the reference cases leave open in the PyTorch actor-critics."""

import dataclasses

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import read_rows, tiny_loop, tiny_settings, warnings_of
from tf_curiosity.algorithms.actor_critic import assembly
from tf_curiosity.algorithms.actor_critic.columns import LastEpisodes
from tf_curiosity.config.kfac import KfacSettings
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks.layers import Layers
from tf_curiosity.networks.taps import tapped
from tf_curiosity.networks.torch_starts import TorchOrthogonal
from tf_curiosity.networks.weights import named_variables, trainable
from tf_curiosity.optimizers.kfac import Kfac


@pytest.mark.parametrize("fast_cnn", [False, True])
def test_kfac_solves_with_the_kronecker_product_of_its_factors(fast_cnn):
    rng, layer, taps = np.random.default_rng(0), keras.layers.Conv2D(3, 2), []
    outputs = tapped(layer, tf.constant(rng.normal(size=(20, 3, 3, 2)), tf.float32), taps)
    settings = KfacSettings(momentum=0, kl_clip=1e9, fast_cnn=fast_cnn, ts=2)
    kfac, start = Kfac(trainable(named_variables(layer, "c")), taps, settings), layer.kernel.numpy()
    gradients = [tf.constant(rng.normal(size=each.shape), tf.float32) for each in kfac.variables]
    kfac.apply(gradients, taps, [tf.constant(rng.normal(size=outputs.shape) / 20, tf.float32)])

    a, g = kfac.a["c/kernel"].moment.numpy(), kfac.g["c/kernel"].moment.numpy()
    step = np.linalg.solve(np.kron(a, g) + settings.damping * np.eye(24), np.ravel(gradients[0]))
    np.testing.assert_allclose(np.ravel(start - layer.kernel), settings.lr * step, atol=1e-3)
    kfac.apply(gradients, taps, [outputs])
    np.testing.assert_array_equal(kfac.g["c/kernel"].moment, g)  # only every second step


@pytest.mark.parametrize(("square", "inputs_read"), [(True, 1), (False, 4)])
def test_the_forms_of_the_orthogonal_start(square, inputs_read):
    (layer,) = Layers(0, TorchOrthogonal(square, 2.0)).convolutions(["conv"], [32], [(8, 4)], None)
    layer.build((None, 84, 84, 4))
    kernel = layer.kernel.numpy()
    np.testing.assert_allclose(
        np.tensordot(kernel, kernel, [range(3)] * 2), 4 * np.eye(32), atol=1e-5
    )
    assert kernel.any(axis=(0, 1, 3)).sum() == inputs_read


def test_the_gaussians_entropy_is_the_true_one():
    settings = tiny_settings("actor_critic", env="Pendulum-v1")
    policy = assembly.build_agent(settings, settings.environment().spaces()).policy
    policy.head.log_std.assign([0.7])
    outputs = policy.forward(policy.observations.blank())
    entropy = assembly.build_learner(settings, policy).entropy(outputs, log_prob=tf.zeros(1))
    np.testing.assert_allclose(entropy, [0.7 + 0.5 * np.log(2 * np.pi * np.e)], rtol=1e-6)


def test_the_forks_run_one_update_past_their_length():
    upstream = tiny_settings("actor_critic", num_timesteps=128)
    fork = tiny_settings("actor_critic", num_timesteps=128, policy="MLPPolicySeparate")
    assert (upstream.total_steps, fork.total_steps) == (128, 192)
    assert [fork.decays_after(n) for n in range(3)] == [(1, 0.5), (0.5, 0), (0, 0)]
    assert dataclasses.replace(fork, num_timesteps=70).total_steps == 64


@pytest.mark.parametrize(
    ("policy", "legacy", "reward"),
    [("MLPPolicy", 0, -0.1), ("MLPPolicy", 1, -2.5), ("MLPPolicySeparate", 1, -0.1)],
)
def test_only_upstreams_form_leaves_actions_unclipped(policy, legacy, reward):
    settings = tiny_settings(
        "actor_critic", env="MountainCarContinuous-v0", policy=policy, legacy=legacy
    )
    env = settings.environment().make(0)
    env.reset()
    assert env.step([5.0]).reward == pytest.approx(reward)


def test_a_pixel_model_sees_the_tasks_picture():
    flags = {"env": "Pendulum-v1", "policy": "CNNContinuousPolicySeparate", "num_stack": 3}
    env = tiny_settings("actor_critic", frame_size=48, **flags).environment().make(0)
    first, second = env.reset(), env.step([2.0]).observation
    assert (first.shape, first.dtype) == ((48, 48, 3), np.uint8)
    assert [np.ptp(frame) > 100 for frame in second.T] == [False, True, True]
    np.testing.assert_array_equal(second[..., 1], first[..., 2])


@pytest.mark.slow
def test_the_latent_models_filter_hears_of_the_greedy_episode_too():
    flags = {"env": "Pendulum-v1", "policy": "MLPPolicySeparate", "ppo_epoch": 2}
    with tiny_loop("actor_critic", **flags) as (agent, loop):
        row = loop.iterate().row
    assert float(agent.policy.obs_filter.count) == pytest.approx(0.01 + 4 * 17 + 2 * 2 * 63 + 40)
    assert row["min_reward"] == row["max_reward"] < 0


def test_upstreams_returns_are_each_environments_last():
    episodes, blank = LastEpisodes(2), Rollout(*[None] * 7)
    for news, expected in ([0, 0, 1, 0], [3, 0]), ([0, 0, 0, 1], [9, 0]):
        rollout = blank._replace(rewards=np.array([[1, 2, 3]] * 2), news=np.array([news, [0] * 4]))
        np.testing.assert_array_equal(episodes.returns(rollout), expected)


def test_the_log_has_the_originals_columns(unbroken):
    row = read_rows(unbroken("actor_critic_acktr") / "progress.csv")[1]
    assert set(row) == {
        *("env_steps", "episode_return", "steps_per_second", "updates", "frames", "nu"),
        *(f"{name}_reward" for name in ("mean", "median", "min", "max")),
        *("pol_entropy", "value_loss", "policy_loss"),
    }
    assert (row["updates"], row["frames"]) == ("2", "128")


def test_flags_that_a_learner_ignores_warn():
    assert "--max_grad_norm" in warnings_of("actor_critic", algo="acktr", max_grad_norm=1)
    assert "--lr" in warnings_of("actor_critic", algo="acktr", lr=1)
    assert "--kfac.lr" in warnings_of("actor_critic", **{"kfac.lr": 1})
    assert not warnings_of("actor_critic", lr=1)


@pytest.mark.parametrize(("form", "rows_ahead"), [("next_step", 4), ("next_row", 1)])
def test_the_latent_model_predicts_its_own_environments_next_step(form, rows_ahead):
    settings = tiny_settings(
        "actor_critic", policy="MLPPolicySeparate", model=1, latent_target=form
    )
    policy = assembly.build_agent(settings, settings.environment().spaces()).policy
    learner = assembly.build_learner(settings, policy)
    targets = learner._start({"encodings": tf.range(64)})["next_encodings"]
    np.testing.assert_equal(targets.numpy()[: learner._rows], np.arange(rows_ahead, 64))


@pytest.mark.parametrize("form", ["per_feature", "shared"])
def test_each_feature_of_an_encoding_has_a_mean_of_its_own(form):
    flags = {"policy": "CNNContinuousPolicySeparate", "env": "NoisyTV-v0", "encoding_filter": form}
    settings = tiny_settings("actor_critic", **flags)
    policy = assembly.build_agent(settings, settings.environment().spaces()).policy
    encodings = tf.tile(tf.range(32.0)[None], (1000, 1))
    assembly.build_learner(settings, policy).observe_rollout({"encodings": encodings})
    expected = np.arange(32) if form == "per_feature" else np.full(32, 15.5)
    np.testing.assert_allclose(policy.enc_filter.mean_and_std()[0], expected, rtol=1e-4)
