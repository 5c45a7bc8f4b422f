import numpy as np
import pytest

from tf_curiosity.maths.moments import Moments
from tf_curiosity.maths.returns import RewardScaler, explained_variance, generalised_advantages

seeds = pytest.mark.parametrize("seed", range(10))


@seeds
def test_merged_moments_are_those_of_all_the_samples(seed):
    rng = np.random.default_rng(seed)
    samples = rng.normal(rng.uniform(-9, 9), rng.uniform(1, 9), (200, 3))
    first, *rest = np.split(samples, sorted(rng.choice(range(1, 200), 4, replace=False)))
    moments = Moments.of(first)
    for part in rest:
        moments = moments.merge(Moments.of(part))
    np.testing.assert_allclose(moments.mean, samples.mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(moments.var, samples.var(axis=0), rtol=1e-5)
    assert moments.size == 200


def test_the_prior_outlasts_a_billion_constant_samples():
    moments = Moments.prior().merge(Moments(np.array(200.0), np.array(0.0), np.array(1e9)))
    assert moments.var == pytest.approx(1e-4 * (1 + 200**2) / 1e9, rel=1e-6, abs=0)


@seeds
def test_with_lambda_one_returns_are_discounted_sums_up_to_the_episodes_end(seed):
    rng = np.random.default_rng(seed)
    rewards, values = rng.normal(size=(1, 12)), rng.normal(size=(1, 13))
    gamma, end = rng.uniform(0.5, 1), rng.integers(11)
    continues = np.arange(12)[None] != end
    returns = generalised_advantages(rewards, values, continues, gamma, 1.0) + values[:, :-1]
    assert returns[0, 0] == pytest.approx(np.polyval(rewards[0, end::-1], gamma))
    later = np.append(rewards[0, end + 1 :], values[0, -1])
    assert returns[0, end + 1] == pytest.approx(np.polyval(later[::-1], gamma))


@seeds
def test_true_values_leave_no_advantage(seed):
    gamma, lam = np.random.default_rng(seed).uniform(0, 0.99, 2)
    ones = np.ones((2, 9))
    advantages = generalised_advantages(ones, np.full((2, 10), 1 / (1 - gamma)), ones, gamma, lam)
    np.testing.assert_allclose(advantages, 0, atol=1e-9)


@seeds
def test_scaled_rewards_do_not_depend_on_their_unit(seed):
    small, large = RewardScaler(3, 0.9), RewardScaler(3, 0.9)
    for rewards in np.random.default_rng(seed).random((3, 3, 20), np.float32):
        np.testing.assert_allclose(small.scale(rewards), large.scale(1000 * rewards), rtol=1e-4)


def test_explained_variance():
    targets = np.array([1.0, 2.0, 4.0])
    assert explained_variance(targets + 5, targets) == 1
    assert explained_variance(np.ones(3), targets) == pytest.approx(0)
    assert np.isnan(explained_variance(targets, np.ones(3)))
