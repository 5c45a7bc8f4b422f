"""L-BFGS, plain and with a penalty. It is SciPy's: another line search gives other iterates."""

from typing import Any

import numpy as np
import scipy.optimize
import tensorflow as tf

from tf_curiosity.optimizers.optimizer import Data, Optimizer, compiled, flatten


class LBFGSOptimizer(Optimizer):
    """It ignores any constraint. As in garage, the model keeps the point evaluated last."""

    kind = "LBFGSOptimizer"

    def _prepare(self) -> None:
        self._objective_at = compiled(self._value_and_gradient)

    def _optimize(self, data: Data, rng: np.random.Generator) -> None:
        self._minimise(self._read_theta().numpy(), data, penalty=0.0)

    def _minimise(self, start: np.ndarray, data: Data, penalty: float) -> np.ndarray:
        def objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
            arguments = theta.astype(np.float32), np.float32(penalty), data.arguments()
            value, gradient = self._objective_at(*arguments)
            return float(value), gradient.numpy().astype(np.float64)

        iterations = self._options.max_opt_itr
        theta, *_ = scipy.optimize.fmin_l_bfgs_b(objective, start.astype(float), maxiter=iterations)
        return theta.astype(np.float32)

    def _value_and_gradient(
        self, theta: tf.Tensor, penalty: tf.Tensor, arguments: tuple[Any, ...]
    ) -> tuple[tf.Tensor, tf.Tensor]:
        self._assign(theta)
        value, gradients = self._differentiate(lambda: self._objective(penalty, arguments))
        return value, flatten(gradients)

    def _objective(self, penalty: tf.Tensor, arguments: tuple[Any, ...]) -> tf.Tensor:
        return self._loss(*arguments)


class PenaltyLBFGSOptimizer(LBFGSOptimizer):
    """Looks for the least penalty that meets the constraint. If none does, nothing changes."""

    checkpointed = ("_penalty",)
    kind, needs_constraint = "PenaltyLBFGSOptimizer", True

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._penalty: float = self._options.initial_penalty

    def _objective(self, penalty: tf.Tensor, arguments: tuple[Any, ...]) -> tf.Tensor:
        return self._loss(*arguments) + penalty * self._constraint(*arguments)

    def _optimize(self, data: Data, rng: np.random.Generator) -> None:
        options, bound = self._options, self._bound
        start = best = self._read_theta().numpy()
        penalty, rising = self._limited(self._penalty), None
        for _ in range(options.max_penalty_itr):
            theta = self._minimise(start, data, penalty)
            constraint = self._evaluate(self._compiled_constraint, data)
            if constraint < bound:
                best = theta
            if not options.adapt_penalty:
                break
            if rising is None or np.isnan(constraint):
                rising = not constraint <= bound
                best = best if rising else theta
            elif constraint <= bound if rising else constraint >= bound:
                break
            factor = options.increase_penalty_factor if rising else options.decrease_penalty_factor
            penalty = self._penalty = self._limited(penalty * factor)
        self._write_theta(best)

    def _limited(self, penalty: float) -> float:
        return min(max(penalty, self._options.min_penalty), self._options.max_penalty)
