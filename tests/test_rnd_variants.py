"""The forms of `--meta_rl` and `--step_prediction` that no original has."""

import numpy as np
import pytest
import tensorflow as tf

import tf_curiosity
from tests.helpers import corrections_of, results, tiny_loop, tiny_settings, warnings_of, weights
from tests.parity.replay_rnd import EMPTY
from tf_curiosity.algorithms.rnd.step_prediction import StepCounts
from tf_curiosity.config.commands import EvaluateSettings
from tf_curiosity.serving.play import Player


@pytest.mark.parametrize(
    ("policy", "timing"),
    [
        ("cnn", "aligned"),
        pytest.param("rnn", "aligned", marks=pytest.mark.slow),
        pytest.param("rnn", "legacy", marks=pytest.mark.slow),
    ],
)
def test_only_aligned_inputs_give_an_update_the_policy_that_acted(policy, timing):
    flags = {"meta_rl": 1, "policy": policy, "meta_rl_timing": timing, "max_episode_steps": 7}
    with tiny_loop("rnd", **flags) as (agent, loop):
        rollouts = [loop.collector.collect(np.random.default_rng(i)).rollout for i in range(2)]
    first, second = rollouts
    assert second.news[:, 1:-1].any()
    output = agent.policy.on_rollout(tf.nest.map_structure(tf.constant, second))
    log_ratio = output.distribution.log_prob(second.actions) + second.neglogp
    assert (np.abs(log_ratio).max() < 1e-6) == (timing == "aligned")
    if timing == "aligned":
        actions = np.column_stack([first.actions[:, -1], second.actions[:, :-1]])
        np.testing.assert_array_equal(second.inputs["previous_action"], actions)

        def values(new, action):
            inputs = {
                "previous_action": tf.fill([4], action),
                "previous_reward": tf.ones(4) * action,
            }
            given = second.observations[:, 0], tf.fill([4], new), second.initial_state
            return agent.policy.one_step(*map(tf.constant, given), inputs).values

        assert np.array_equal(values(1.0, 0), values(1.0, 1))
        assert not np.array_equal(values(0.0, 0), values(0.0, 1))


def test_evaluation_feeds_back_the_action_and_reward():
    settings = tiny_settings("rnd", env="CartPole-v1", reward_scale=0.5, max_episode_steps=3)
    fed = []

    def note(action, reward):
        fed.append((int(action[0]), float(reward[0])))
        return np.int32([len(fed) % 2])

    @tf.function
    def act(*, observation, previous_action, previous_reward):
        return {"action": tf.numpy_function(note, [previous_action, previous_reward], tf.int32)}

    act = act.get_concrete_function(
        observation=tf.TensorSpec([None, 4]),
        previous_action=tf.TensorSpec([None], tf.int32),
        previous_reward=tf.TensorSpec([None]),
    )
    Player({"sample": act}, settings.environment(), EvaluateSettings(episodes=1), None).play()
    assert fed == [(0, 0.0), (1, 0.5), (0, 0.5)]


@pytest.mark.parametrize("seed", range(3))
def test_exact_step_counts_follow_the_episodes_across_rollouts(seed):
    news = np.random.default_rng(seed).random((5, 41)) < 0.08
    news[:, 0] = True
    tracker, parts = StepCounts(5), (news[:, start : start + 9] for start in range(0, 40, 8))
    found = [tracker.finish(EMPTY._replace(news=each, rewards=each[:, 1:]), None) for each in parts]
    counts = np.concatenate([each.tracked.step_counts for each in found], axis=1)
    assert not counts[news[:, :-1]].any()
    assert (np.diff(counts)[~news[:, 1:-1]] == 1).all()


@pytest.mark.slow
def test_training_the_step_network_leaves_the_agent_alone(tmp_path):
    flags = {"config": "rnd_tiny", "env": "CartPole-v1", "policy": "cnn", "step_prediction": 1}
    untrained, trained = (
        tf_curiosity.train("rnd", **flags, step_network=form, logdir=tmp_path / form)
        for form in ("untrained", "trained")
    )
    for name, array in weights(trained).items():
        assert np.array_equal(array, weights(untrained)[name]) != ("step_network" in name), name
    last, other = (results(run)[0][-1] for run in (trained, untrained))
    assert float(last["opt_step_loss"]) < float(other["opt_step_loss"])


def test_corrections_and_flags_without_effect_are_named():
    assert corrections_of("rnd") == []
    assert corrections_of("rnd", meta_rl=1) == ["--meta_rl_timing=aligned"]
    assert tiny_settings("rnd", meta_rl=1, policy="cnn", legacy=1).meta_rl_timing == "legacy"
    assert warnings_of("rnd", meta_rl=1, step_prediction=1) == ""
    assert "--meta_rl has no effect" in warnings_of("rnd", meta_rl=1, legacy=1)
    assert "--dynamics_bonus" in warnings_of("rnd", step_prediction=1, dynamics_bonus=1)
    assert "without --step_prediction" in warnings_of("rnd", step_counts="legacy")
