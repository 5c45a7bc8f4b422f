"""TRPO's step (Schulman et al., 2015): the natural gradient, and a backtracking line search."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.optimizers.optimizer import (
    Data,
    Optimizer,
    Scalar,
    compiled,
    count_rows,
    flatten,
    take_rows,
)

Product = Callable[[np.ndarray], np.ndarray]


class ConjugateGradientOptimizer(Optimizer):
    kind, needs_constraint = "ConjugateGradientOptimizer", True

    def _prepare(self) -> None:
        self._loss_gradient = compiled(functools.partial(self._gradient, self._loss))
        self._constraint_gradient = compiled(functools.partial(self._gradient, self._constraint))
        self._compiled_product = compiled(self._exact_product)

    def _optimize(self, data: Data, rng: np.random.Generator) -> None:
        options, bound = self._options, self._bound
        start, before = self._read_theta().numpy(), self._evaluate(self._compiled_loss, data)
        gradient = self._evaluate(self._loss_gradient, data)
        product = self._hessian_product(start, self._subsample(data, rng))

        with np.errstate(all="ignore"):  # A step that is not finite is taken back below.
            direction = conjugate_gradients(product, gradient, options.cg_iters)
            length = np.sqrt(2 * bound / (direction @ product(direction) + 1e-8))
            step = direction if np.isnan(length) else length * direction

        for backtracks in range(options.max_backtracks):
            self._write_theta(np.float32(start - options.backtrack_ratio**backtracks * step))
            loss = self._evaluate(self._compiled_loss, data)
            constraint = self._evaluate(self._compiled_constraint, data)
            if loss < before and constraint <= bound:
                break
        if not (loss < before and constraint < bound) and not options.accept_violation:
            self._write_theta(start)

    def _subsample(self, data: Data, rng: np.random.Generator) -> Data:
        if self._options.subsample_factor == 1:
            return data
        rows = data.rows()
        size = max(int(self._options.subsample_factor * count_rows(rows)), 1)
        return Data(take_rows(rows, rng.choice(count_rows(rows), size, replace=False)), data.extra)

    def _hessian_product(self, theta: np.ndarray, data: Data) -> Product:
        """Of the constraint at `theta`, regularised."""
        options = self._options

        def exact(x: np.ndarray) -> np.ndarray:
            return self._evaluate(functools.partial(self._compiled_product, x), data)

        def gradient_at(point: np.ndarray) -> np.ndarray:
            self._write_theta(point)
            return self._evaluate(self._constraint_gradient, data)

        def by_differences(x: np.ndarray) -> np.ndarray:
            eps = np.float32(options.base_eps / (np.linalg.norm(theta) + 1e-8))
            back = eps if options.symmetric else np.float32(0)
            return (gradient_at(theta + eps * x) - gradient_at(theta - back * x)) / (eps + back)

        plain = by_differences if options.hvp_approach == "FiniteDifferenceHVP" else exact
        return lambda x: plain(x) + np.float32(options.reg_coeff) * x

    def _gradient(self, function: Scalar, *arguments: Any) -> tf.Tensor:
        return flatten(self._differentiate(lambda: function(*arguments))[1])

    def _exact_product(self, x: tf.Tensor, *arguments: Any) -> tf.Tensor:
        """Pearlmutter's: the gradient of the constraint's slope along x."""
        return self._gradient(
            lambda: tf.reduce_sum(self._gradient(self._constraint, *arguments) * x)
        )

    def _evaluate(self, function: Callable[..., tf.Tensor], data: Data) -> Any:
        if self._options.num_slices == 1:
            return super()._evaluate(function, data)
        rows = data.rows()
        count = count_rows(rows)
        size = max(count // self._options.num_slices, 1)
        blocks = np.split(np.arange(count), range(size, count, size))
        parts = (len(b) * function(*take_rows(rows, b), *data.extra).numpy() for b in blocks)
        return sum(parts) / count


def conjugate_gradients(product: Product, target: np.ndarray, iterations: int) -> np.ndarray:
    """The x for which `product(x)` nears `target`."""
    x, residual, direction = np.zeros_like(target), target, target
    squared = residual @ residual
    for _ in range(iterations):
        image = product(direction)
        distance = squared / (direction @ image)
        x, residual = x + distance * direction, residual - distance * image
        previous, squared = squared, residual @ residual
        if squared < 1e-10:
            break
        direction = residual + squared / previous * direction
    return x
