"""Computing on part of a batch gives what computing on all of it would."""

import numpy as np
import pytest
import tensorflow as tf

from tf_curiosity.execution import subsets
from tf_curiosity.execution.slices import gradients_in_slices


@pytest.mark.parametrize("proportion", [0, 0.3, 1])
def test_a_masked_mean_and_its_gradient(proportion):
    rng = np.random.default_rng(0)
    rows, mask = tf.constant(rng.random(21, np.float32)), subsets.draw_mask(rng, (21,), proportion)
    with tf.GradientTape() as tape:
        tape.watch(rows)
        mean = subsets.weighted_mean(tf.square, subsets.averaging_weights(mask), rows)
    count = max(mask.sum(), 1)
    np.testing.assert_allclose(mean, np.sum(mask * rows**2) / count, rtol=1e-5)
    np.testing.assert_allclose(tape.gradient(mean, rows), 2 * mask * rows / count, rtol=1e-5)
    np.testing.assert_array_equal(subsets.where_needed(tf.square, mask, rows), mask * rows * rows)


def test_rows_that_are_not_needed_are_spared(monkeypatch):
    monkeypatch.delenv("TF_CURIOSITY_GPU_PATH", raising=False)
    rows, mask = tf.ones(64), tf.one_hot(5, 64)

    def count(given):
        return given * tf.cast(tf.size(given), tf.float32)

    assert subsets.where_needed(count, mask, rows)[5] == 8
    assert subsets.weighted_mean(count, subsets.averaging_weights(mask), rows) == 8
    routed = subsets.route([count, count], tf.cast(mask, tf.int32), rows)
    assert routed[5] == 1


@pytest.mark.parametrize("choices", [[2, 0, 0, 1, 2], [1, 1, 1, 1, 1]])
def test_each_row_goes_to_its_own_function(choices):
    rows = np.random.default_rng(0).random((5, 2), np.float32)
    functions = [lambda x, k=k: x + k for k in range(3)]
    routed = subsets.route(functions, tf.constant(choices), tf.constant(rows))
    np.testing.assert_allclose(routed, rows + np.array(choices)[:, None], rtol=1e-6)


@pytest.mark.parametrize("wanted", [[0, 0, 0, 1, 0, 0], [0] * 6])
def test_slices_that_are_not_wanted_give_zeros(wanted):
    weight, rows = tf.Variable(2.0), tf.range(6.0)

    def loss(part):
        return tf.reduce_mean(weight * part), weight * part

    def differentiate():
        return gradients_in_slices(loss, [weight], rows, 2, tf.constant(wanted) > 0)

    (gradient,), mean, by_row = tf.function(differentiate, autograph=False)()
    computed = np.array([0, 0, 2, 3, 0, 0]) * any(wanted)
    np.testing.assert_allclose([gradient, mean], [computed.mean(), 2 * computed.mean()], rtol=1e-6)
    np.testing.assert_array_equal(by_row, 2 * computed)
