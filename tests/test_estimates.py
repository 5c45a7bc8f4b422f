import numpy as np
import pytest
import scipy.stats

from tf_curiosity.studies.estimates import improvement, interval, iqm, mean


def test_the_values_worked_out_by_hand():
    tasks = [np.array([100.0, 1, 7, 3]), np.array([-50.0, 4, 10, 2])]
    assert iqm(tasks) == (2 + 3 + 4 + 7) / 4
    assert iqm([np.array([9.0, 1, 2, 100, 4])]) == (2 + 4 + 9) / 3
    assert mean([np.array([1.0, 2, 3]), np.array([10.0])]) == (2 + 10) / 2
    # Of six pairs, three are won and one is tied.
    assert improvement([np.array([1.0, 3, 5]), np.array([2.0, 3])]) == pytest.approx(3.5 / 6)


@pytest.mark.parametrize("runs", [1, 2, 3, 5, 10])
def test_they_are_scipys_trimmed_mean_and_u_statistic(runs):
    x, y = np.random.default_rng(runs).integers(6, size=(2, 3, runs)).astype(float)
    assert iqm(list(x)) == pytest.approx(scipy.stats.trim_mean(x, 0.25, axis=None))
    u = scipy.stats.mannwhitneyu(x, y, axis=1).statistic
    assert improvement([*x, *y]) == pytest.approx(np.mean(u / runs**2))


def test_runs_are_drawn_within_their_task():
    assert interval(iqm, [np.zeros(4), np.full(4, 100.0)]) == (50, 50)
    rng = np.random.default_rng(0)
    scores = rng.normal([[0], [1], [5]], size=(3, 8))
    drawn = np.take_along_axis(scores[None], rng.integers(8, size=(20_000, 3, 8)), axis=2)
    plain = np.percentile(scipy.stats.trim_mean(drawn.reshape(-1, 24), 0.25, axis=1), [2.5, 97.5])
    np.testing.assert_allclose(interval(iqm, list(scores)), plain, atol=0.02)


def test_an_interval_is_the_same_in_any_order_and_needs_two_runs():
    scores = np.random.default_rng(0).normal(size=7)
    assert interval(iqm, [scores]) == interval(iqm, [scores[::-1]])
    assert interval(iqm, [scores, scores[:1]]) is None


@pytest.mark.parametrize(
    ("tasks", "seeds", "covered"),
    [
        (1, 3, 0.75),
        (1, 5, 0.88),
        (1, 10, 0.93),
        (1, 20, 0.93),
        (1, 50, 0.95),
        (4, 3, 0.83),
        (4, 10, 0.92),
    ],
)
def test_the_interval_covers_the_truth_as_often_as_the_manual_says(tasks, seeds, covered):
    """Scores are normal, about means that lie evenly about 0, which is thus the true IQM."""
    rng, means = np.random.default_rng(0), np.arange(tasks) - (tasks - 1) / 2
    low, high = interval(iqm, [rng.normal(each, size=(2000, seeds)) for each in means], 1000)
    assert np.mean((low <= 0) & (high >= 0)) == pytest.approx(covered, abs=0.01)
