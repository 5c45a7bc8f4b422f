"""TensorFlow 1's Adam."""

from collections.abc import Mapping, Sequence

import tensorflow as tf

from tf_curiosity.state import Checkpointed

_BETA_1, _BETA_2 = 0.9, 0.999


class Adam(Checkpointed):
    """Steps with the fused kernel that `tf.train.AdamOptimizer` ran."""

    checkpointed = "steps", "_m", "_v"

    def __init__(
        self,
        variables: Mapping[str, tf.Variable],
        learning_rate: float,
        count_with: "Adam | None" = None,
        epsilon: float = 1e-8,  # Keras has 1e-7, which shows wherever gradients are small.
    ) -> None:
        """Optimisers that count their steps together share the bias correction."""
        self.variables: list[tf.Variable] = list(variables.values())
        self._learning_rate, self._epsilon = learning_rate, epsilon
        self.steps: tf.Variable = (
            count_with.steps if count_with else tf.Variable(0, dtype=tf.int64, trainable=False)
        )
        self._m, self._v = (
            {name: tf.Variable(tf.zeros_like(v), trainable=False) for name, v in variables.items()}
            for _ in range(2)
        )

    def apply(self, gradients: Sequence[tf.Tensor], decay: tf.Tensor | float = 1.0) -> None:
        """Take one step, given a gradient for each of `variables` and a factor on the rate."""
        steps = tf.cast(self.steps.assign_add(1), tf.float32)
        for variable, m, v, gradient in zip(
            self.variables, self._m.values(), self._v.values(), gradients, strict=True
        ):
            tf.raw_ops.ResourceApplyAdam(
                var=variable.handle,
                m=m.handle,
                v=v.handle,
                beta1_power=_BETA_1**steps,
                beta2_power=_BETA_2**steps,
                lr=self._learning_rate * decay,
                beta1=_BETA_1,
                beta2=_BETA_2,
                epsilon=self._epsilon,
                grad=gradient,
            )

    def moments(self, variable: tf.Variable) -> tuple[tf.Variable, tf.Variable] | None:
        """Its m and v, if it is trained here."""
        slots = zip(self.variables, self._m.values(), self._v.values(), strict=True)
        return next(((m, v) for each, m, v in slots if each is variable), None)
