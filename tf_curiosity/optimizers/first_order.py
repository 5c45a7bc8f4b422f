"""Adam on shuffled minibatches, until the loss settles."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.optimizers.adam import Adam
from tf_curiosity.optimizers.optimizer import Data, Optimizer, compiled, count_rows, take_rows
from tf_curiosity.state import State


class FirstOrderOptimizer(Optimizer):
    """It ignores any constraint. Adam's moments last from one call to the next."""

    kind = "FirstOrderOptimizer"

    def _prepare(self) -> None:
        by_place = {str(place): variable for place, variable in enumerate(self._variables)}
        self.adam = Adam(by_place, self._options.learning_rate)
        self._compiled_epoch = compiled(self._epoch)

    def _optimize(self, data: Data, rng: np.random.Generator) -> None:
        options, previous = self._options, np.inf
        for _ in range(options.max_optimization_epochs):
            loss = self._evaluate(self._compiled_loss, data)
            if abs(previous - loss) < options.tolerance:
                break
            previous, rows = loss, data.rows()
            count = count_rows(rows)
            order = rng.permutation(count) if options.batch_size else np.arange(count)
            self._compiled_epoch(order, rows, data.extra)

    def _epoch(self, order: tf.Tensor, rows: tuple[Any, ...], extra: tuple[Any, ...]) -> None:
        count = tf.size(order)
        size = self._options.batch_size or count

        def step(start: tf.Tensor) -> list[tf.Tensor]:
            minibatch = take_rows(rows, order[start : start + size])
            self.adam.apply(self._differentiate(lambda: self._loss(*minibatch, *extra))[1])
            return [start + size]

        tf.while_loop(lambda start: start < count, step, [0], parallel_iterations=1)

    def get_state(self) -> State:
        return self.adam.get_state()

    def set_state(self, state: State) -> None:
        self.adam.set_state(state)
