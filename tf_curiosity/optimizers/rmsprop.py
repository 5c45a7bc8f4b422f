"""PyTorch's RMSprop. Keras's adds its epsilon inside the root."""

from collections.abc import Mapping, Sequence

import tensorflow as tf

from tf_curiosity.state import State, restore, state_of


class RmsProp:
    def __init__(
        self, variables: Mapping[str, tf.Variable], lr: float, alpha: float, eps: float
    ) -> None:
        self.variables: list[tf.Variable] = list(variables.values())
        self._lr, self._alpha, self._eps = lr, alpha, eps
        self._squares = {
            name: tf.Variable(tf.zeros_like(v), trainable=False) for name, v in variables.items()
        }

    def apply(self, gradients: Sequence[tf.Tensor]) -> None:
        for variable, square, gradient in zip(
            self.variables, self._squares.values(), gradients, strict=True
        ):
            square.assign(self._alpha * square + (1 - self._alpha) * tf.square(gradient))
            variable.assign_sub(self._lr * gradient / (tf.sqrt(square) + self._eps))

    def get_state(self) -> State:
        return state_of(self._squares)

    def set_state(self, state: State) -> None:
        restore(self._squares, state)
