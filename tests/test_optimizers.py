"""What the reference cases leave open in garage's optimizers."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from tf_curiosity import UserError, garage
from tf_curiosity.optimizers.conjugate_gradient import conjugate_gradients

X = np.random.default_rng(0).normal(size=(12, 2))
Y = X @ [[1.0], [-2.0]] + 0.5


class Line(keras.Layer):
    def build(self, input_shape):
        self.kernel, self.bias = self.add_weight((2, 1), "ones"), self.add_weight((1,), "zeros")
        self.unread = self.add_weight((2,), "ones")

    def call(self, x):
        return x @ self.kernel + self.bias


def fitted(optimizer, bound=0.1):
    model = Line()
    inputs = X, Y, model(X)
    optimizer.update_opt(
        lambda x, y, old: tf.reduce_mean(tf.square(model(x) - y)),
        model,
        (lambda x, y, old: tf.reduce_mean(tf.square(model(x) - old)), bound),
    )
    optimizer.optimize(inputs, seed=0)
    return model.get_weights()


@pytest.mark.parametrize(
    "optimizer",
    [
        garage.LBFGSOptimizer(),
        garage.FirstOrderOptimizer(learning_rate=0.2, batch_size=None, tolerance=1e-9),
    ],
    ids=lambda optimizer: optimizer.kind,
)
def test_any_keras_model_is_fitted_and_an_unread_variable_stays(optimizer):
    kernel, bias, unread = fitted(optimizer)
    np.testing.assert_allclose([*kernel[:, 0], *bias], [1, -2, 0.5], atol=2e-3)
    np.testing.assert_equal(unread, 1)


@pytest.mark.parametrize(
    "options",
    [
        {"num_slices": 5},
        {"hvp_approach": garage.FiniteDifferenceHVP(base_eps=0.1)},
        {"hvp_approach": garage.FiniteDifferenceHVP(base_eps=0.1, symmetric=False)},
    ],
    ids=["slices", "symmetric", "one-sided"],
)
def test_other_forms_of_the_product_give_the_exact_step(options):
    kernel, bias, _ = fitted(garage.ConjugateGradientOptimizer(cg_iters=3, **options), bound=0.05)
    # The constraint is quadratic in the outputs, so the natural gradient aims at the best fit.
    moved, wanted = np.append(kernel - 1, bias), np.array([0, -3, 0.5])
    np.testing.assert_allclose(moved / np.linalg.norm(moved), wanted / np.hypot(3, 0.5), atol=1e-3)
    assert 0.8**2 * 0.05 * 0.99 < np.mean((X @ (kernel - 1) + bias) ** 2) < 0.05


def test_a_step_that_breaks_the_constraint_is_kept_only_if_asked():
    options = {"max_backtracks": 1, "hvp_approach": garage.FiniteDifferenceHVP(1e-30)}
    assert (fitted(garage.ConjugateGradientOptimizer(**options))[0] == 1).all()
    assert (
        fitted(garage.ConjugateGradientOptimizer(**options, accept_violation=True))[0] != 1
    ).all()


@pytest.mark.parametrize("seed", range(5))
def test_conjugate_gradients_solve_a_system_in_as_many_steps_as_it_has_rows(seed):
    rng = np.random.default_rng(seed)
    root, target = rng.normal(size=(6, 6)), rng.normal(size=6)
    matrix = root @ root.T + np.eye(6)
    np.testing.assert_allclose(
        matrix @ conjugate_gradients(matrix.dot, target, 6), target, atol=1e-5
    )


def test_mistakes_are_named():
    unbuilt, built = keras.layers.Dense(1), keras.layers.Dense(1)
    built(X)
    for words, mistake in {
        "learning_rate=-1": lambda: garage.FirstOrderOptimizer(learning_rate=-1),
        "hvp_approach": lambda: garage.ConjugateGradientOptimizer(hvp_approach="finite"),
        "update_opt": lambda: garage.LBFGSOptimizer().optimize([X]),
        "build it": lambda: garage.LBFGSOptimizer().update_opt(abs, unbuilt),
        "leq_constraint": lambda: garage.PenaltyLBFGSOptimizer().update_opt(abs, built),
    }.items():
        with pytest.raises(UserError, match=words):
            mistake()
