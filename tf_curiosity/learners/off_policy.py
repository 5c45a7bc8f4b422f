"""What the off-policy learners share: a cycle's gradient steps as one compiled loop."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np
import tensorflow as tf

from tf_curiosity.errors import RunError
from tf_curiosity.execution.compiling import inlining, xla_on_gpu
from tf_curiosity.experience.transitions import Transitions
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.process.machine import on_gpu_path
from tf_curiosity.state import Checkpointed, State, Stateful, restore, state_of


class Replay(Protocol):
    tables: Any  # a nest of tensors

    def gather(self, tables: Any, rows: tf.Tensor) -> Transitions: ...


class RunningSummary(Checkpointed):
    """Of every value since the run's start, as garage logs them."""

    checkpointed = "_sums", "max"

    def __init__(self) -> None:
        self._sums = np.zeros(4)  # of 1, x, |x| and x²
        self.max = -math.inf

    def add(self, values: np.ndarray) -> None:
        values = values.astype(np.float64)
        self._sums += values.size, values.sum(), np.abs(values).sum(), np.square(values).sum()
        self.max = max(self.max, float(values.max()))

    @property
    def mean(self) -> float:
        return float(self._sums[1] / self._sums[0])

    @property
    def mean_abs(self) -> float:
        return float(self._sums[2] / self._sums[0])

    @property
    def std(self) -> float:
        return math.sqrt(max(self._sums[3] / self._sums[0] - self.mean**2, 0))


class OffPolicyLearner(Checkpointed):
    def __init__(
        self, parts: Mapping[str, Stateful], reports: list[str], jit_compile: bool
    ) -> None:
        """`parts` are the optimisers and targets. `reports` names what `step` returns."""
        self.summaries = {name: RunningSummary() for name in reports}
        self.parts = dict(parts) | {f"summary_of_{k}": each for k, each in self.summaries.items()}
        self._jit_compile, self._inline = jit_compile, inlining(jit_compile)
        self._loop: Callable[..., Tensors] | None = None

    def step(self, batch: Transitions, draws: Tensors) -> Tensors:
        """One gradient step, given its row of each array from `draw`."""
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, cycle: int, shape: tuple[int, ...]) -> dict[str, Any]:
        """What a cycle of [steps, batch size] needs beside the batches, by step."""
        return {}

    def finish_cycle(self, cycle: int) -> None:
        """Follows a cycle's steps."""

    def columns_at_evaluation(self, epoch: int) -> dict[str, float]:
        return {}

    def columns_at_epoch_end(self) -> dict[str, float]:
        return {}

    def train(
        self, replay: Replay, rows: np.ndarray, draws: dict[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        """Take a step on each batch of `rows` [steps, batch size]. Gives their reports, stacked."""
        arguments = tf.nest.map_structure(tf.convert_to_tensor, (replay.tables, rows, draws))
        if self._loop is None:
            self._loop = self._compile(replay, *arguments)
        with self._inline():
            reports = {name: tensor.numpy() for name, tensor in self._loop(*arguments).items()}
        for name, values in reports.items():
            if not np.isfinite(values).all():
                raise RunError(f"the learner's {name} is no longer finite")
            self.summaries[name].add(values)
        return reports

    def _compile(
        self, replay: Replay, tables: Any, rows: tf.Tensor, draws: Tensors
    ) -> Callable[..., Tensors]:
        # XLA would copy the whole replay to a GPU. So there it gets each step's batch alone.
        whole = self._jit_compile and not on_gpu_path()
        learn = xla_on_gpu(self.step) if self._jit_compile else self.step

        def loop(tables: Any, rows: tf.Tensor, draws: Tensors) -> Tensors:
            def step(inputs: tuple[tf.Tensor, Tensors]) -> Tensors:
                return learn(replay.gather(tables, inputs[0]), inputs[1])

            reports = dict.fromkeys(self.summaries, tf.float32)
            return tf.map_fn(
                step, (rows, draws), fn_output_signature=reports, parallel_iterations=1
            )

        def any_number_of_steps(x: tf.Tensor) -> tf.TensorSpec:
            return tf.TensorSpec((None, *x.shape[1:]), x.dtype)

        compiled = tf.function(loop, autograph=False, jit_compile=whole)
        specs = tf.nest.map_structure(any_number_of_steps, (rows, draws))
        return compiled.get_concrete_function(tables, *specs)

    def get_state(self) -> State:
        return super().get_state() | state_of(self.parts)

    def set_state(self, state: State) -> None:
        super().set_state(state)
        restore(self.parts, state)
