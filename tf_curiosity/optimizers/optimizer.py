"""What garage's optimizers share. They work on any float32 Keras model and loss."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.config.optimizers import parse_options
from tf_curiosity.errors import UserError
from tf_curiosity.execution.compiling import compile_once
from tf_curiosity.networks.layers import Seed, seed_stream
from tf_curiosity.process.machine import set_up_gpus
from tf_curiosity.state import Checkpointed

Scalar = Callable[..., tf.Tensor]  # of the inputs, followed by the extra inputs
# Arrays with one row each for an example. For a loss with noise, a function that draws them anew.
Inputs = Sequence[Any] | Callable[[], Sequence[Any]]


class Data:
    """One call's inputs, as tensors."""

    def __init__(self, inputs: Inputs, extra_inputs: Sequence[Any]) -> None:
        self._inputs = inputs if callable(inputs) else _as_tensors(inputs)
        self.extra = _as_tensors(extra_inputs)
        counts = {len(each) for each in tf.nest.flatten(self._inputs) if not callable(each)}
        if len(counts) > 1:
            raise UserError(f"the inputs have {sorted(counts)} rows; give each as many.")

    def rows(self) -> tuple[Any, ...]:
        """For one pass."""
        return _as_tensors(self._inputs()) if callable(self._inputs) else self._inputs

    def arguments(self) -> tuple[Any, ...]:
        return *self.rows(), *self.extra


class Optimizer(Checkpointed):
    kind: ClassVar[str]  # garage's name of the class
    needs_constraint: ClassVar[bool] = False

    def __init__(self, **options: Any) -> None:
        set_up_gpus()
        self._options = parse_options(self.kind, options)
        self._variables: list[tf.Variable] = []

    def update_opt(
        self, loss: Scalar, target: keras.Layer, leq_constraint: tuple[Scalar, float] | None = None
    ) -> None:
        """Set the loss, the model whose variables it trains, and any function with its bound."""
        if not target.trainable_variables:
            raise UserError("target has no trainable variables; build it, or call it once, first.")
        if self.needs_constraint and leq_constraint is None:
            raise UserError(
                f"{self.kind} needs a constraint; give leq_constraint=(function, bound)."
            )
        self._variables = [variable.value for variable in target.trainable_variables]
        self._loss = loss
        self._constraint, self._bound = leq_constraint or (lambda *_: tf.zeros(()), np.inf)
        self._compiled_loss = compiled(loss)
        self._compiled_constraint = compiled(self._constraint)
        self._read_theta = compiled(lambda: flatten(self._variables))
        self._write_theta = compiled(self._assign)
        self._prepare()

    def loss(self, inputs: Inputs, extra_inputs: Sequence[Any] = ()) -> float:
        data = self._data(inputs, extra_inputs)
        return float(self._evaluate(self._compiled_loss, data))

    def constraint_val(self, inputs: Inputs, extra_inputs: Sequence[Any] = ()) -> float:
        data = self._data(inputs, extra_inputs)
        return float(self._evaluate(self._compiled_constraint, data))

    def optimize(self, inputs: Inputs, extra_inputs: Sequence[Any] = (), seed: Seed = None) -> None:
        """`seed` is for any shuffles and samples of the rows."""
        self._optimize(self._data(inputs, extra_inputs), seed_stream(seed))

    def _prepare(self) -> None:
        raise NotImplementedError

    def _optimize(self, data: Data, rng: np.random.Generator) -> None:
        raise NotImplementedError

    def _data(self, inputs: Inputs, extra_inputs: Sequence[Any]) -> Data:
        if not self._variables:
            raise UserError(f"{self.kind} has no loss; first call its update_opt(loss, target).")
        return Data(inputs, extra_inputs)

    def _evaluate(self, function: Callable[..., tf.Tensor], data: Data) -> Any:
        return function(*data.arguments()).numpy()

    def _assign(self, theta: tf.Tensor) -> None:
        sizes = [variable.shape.num_elements() for variable in self._variables]
        for variable, part in zip(self._variables, tf.split(theta, sizes), strict=True):
            variable.assign(tf.cast(tf.reshape(part, variable.shape), variable.dtype))

    def _differentiate(self, function: Callable[[], tf.Tensor]) -> tuple[tf.Tensor, list[Any]]:
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(self._variables)
            value = function()
        # A zero gradient leaves a variable alone, where garage's L-BFGS fails.
        gradients = tape.gradient(value, self._variables, unconnected_gradients="zero")
        return value, list(map(tf.convert_to_tensor, gradients))


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    return compile_once(function, any_rows=True)


def flatten(tensors: Sequence[Any]) -> tf.Tensor:
    return tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], axis=0)


def count_rows(inputs: Any) -> int:
    return len(tf.nest.flatten(inputs)[0])


def take_rows(inputs: Any, rows: Any) -> Any:
    return tf.nest.map_structure(lambda x: tf.gather(x, rows), inputs)


def _as_tensors(arrays: Sequence[Any]) -> tuple[Any, ...]:
    def convert(array: Any) -> tf.Tensor:
        wide = isinstance(array, np.ndarray) and array.dtype == np.float64
        return tf.convert_to_tensor(array.astype(np.float32) if wide else array)

    return tf.nest.map_structure(convert, tuple(arrays))
