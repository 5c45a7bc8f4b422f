"""garage's baselines that are networks, each with an optimizer of its own."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.config.optimizers import plain_options
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError
from tf_curiosity.experience.episodes import Path, end_to_end
from tf_curiosity.networks import weights
from tf_curiosity.networks.distributions import diagonal_normal, parameters
from tf_curiosity.networks.gaussian_mlp import GaussianMlp
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Seed, seed_stream
from tf_curiosity.networks.mlp import Mlp
from tf_curiosity.optimizers.lbfgs import LBFGSOptimizer, PenaltyLBFGSOptimizer
from tf_curiosity.optimizers.optimizer import Optimizer, compiled
from tf_curiosity.state import State
from tf_curiosity.value_functions.baseline import Baseline

OptimizerClass = type[Optimizer] | None

_DEFAULT_LAYERS = {"hidden_sizes": (32, 32), "hidden_nonlinearity": "tanh"}


class _Scaler:
    """Each fit replaces its statistics. As in garage, no weight is adjusted to make up for that."""

    def __init__(self, size: int, enabled: bool) -> None:
        self.mean, self.std = np.zeros(size, np.float32), np.ones(size, np.float32)
        self._enabled = enabled

    def fit(self, values: np.ndarray) -> np.ndarray:
        if self._enabled:
            self.mean = values.mean(axis=0).astype(np.float32)
            self.std = (values.std(axis=0) + 1e-8).astype(np.float32)
        return self(values)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (values.astype(np.float32) - self.mean) / self.std


class _MlpBaseline(Baseline):
    def __init__(
        self,
        env_spec: Spaces,
        name: str | None,
        model: keras.Model,
        optimizer: OptimizerClass,
        optimizer_args: Mapping[str, Any] | None,
        options: dict[str, Any],
    ) -> None:
        arguments = plain_options(optimizer_args or {})
        flags = {f"optimizer.{k}": value for k, value in ({"kind": optimizer} | arguments).items()}
        super().__init__(name, options | flags)
        size = self.input_size = math.prod(ObservationFormat(env_spec.observation_space).shape)
        model(tf.zeros((1, size)))
        default = PenaltyLBFGSOptimizer if options.get("use_trust_region") else LBFGSOptimizer
        chosen = optimizer or default
        if not (isinstance(chosen, type) and issubclass(chosen, Optimizer)):
            raise UserError(
                f"optimizer={chosen!r} is not valid; give a class, like LBFGSOptimizer."
            )
        self.model, self.optimizer = model, chosen(**arguments)
        self.x_scaler = _Scaler(size, options["normalize_inputs"])
        self.y_scaler = _Scaler(1, options.get("normalize_outputs", False))
        self._mean = compiled(self._predict)

    def predict_all(self, paths: Sequence[Path]) -> np.ndarray:
        scaled = self._mean(self.x_scaler(_flat_observations(paths))).numpy()
        return (scaled * self.y_scaler.std + self.y_scaler.mean)[:, 0]

    def _predict(self, x: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def _optimize(self, inputs: Sequence[Any], seed: Seed) -> dict[str, float]:
        before = self.optimizer.loss(inputs)
        self.optimizer.optimize(inputs, seed=seed)
        after = self.optimizer.loss(inputs)
        columns = {"LossBefore": before, "LossAfter": after, "dLoss": before - after}
        return {f"{self.name}/{name}": value for name, value in columns.items()}

    def get_state(self) -> State:
        return {
            "weights": weights.read(weights.named_variables(self.model)),
            "optimizer": self.optimizer.get_state(),
            "x": [self.x_scaler.mean, self.x_scaler.std],
            "y": [self.y_scaler.mean, self.y_scaler.std],
        }

    def set_state(self, state: State) -> None:
        variables = weights.named_variables(self.model)
        if problem := weights.misfit(variables, state["weights"]):
            raise UserError(f"the run's baseline no longer fits ({problem}); build it as it was.")
        weights.write(variables, state["weights"])
        self.optimizer.set_state(state["optimizer"])
        self.x_scaler.mean, self.x_scaler.std = state["x"]
        self.y_scaler.mean, self.y_scaler.std = state["y"]


class ContinuousMLPBaseline(_MlpBaseline):
    """Minimises the squared error on the raw returns."""

    def __init__(
        self,
        env_spec: Spaces,
        *,
        name: str | None = None,
        normalize_inputs: bool = True,
        optimizer: OptimizerClass = None,
        optimizer_args: Mapping[str, Any] | None = None,
        seed: Seed = None,
        **mlp_options: Any,
    ) -> None:
        options: dict[str, Any] = {**_DEFAULT_LAYERS, **mlp_options}
        model = Mlp("mlp", 1, seed, **options)
        options["normalize_inputs"] = normalize_inputs
        super().__init__(env_spec, name, model, optimizer, optimizer_args, options)
        self.optimizer.update_opt(lambda x, y: tf.reduce_mean(tf.square(model(x) - y)), model)

    def fit(self, paths: Sequence[Path], seed: Seed = None) -> dict[str, float]:
        x, y = _flat_observations(paths), end_to_end(paths, "returns")[:, None]
        return self._optimize([self.x_scaler.fit(x), self.y_scaler.fit(y)], seed)

    def _predict(self, x: tf.Tensor) -> tf.Tensor:
        return self.model(x)


class GaussianMLPBaseline(_MlpBaseline):
    """Maximises the likelihood of the standardised returns, by default within a trust region."""

    def __init__(
        self,
        env_spec: Spaces,
        *,
        name: str | None = None,
        use_trust_region: bool = True,
        max_kl_step: float = 0.01,
        normalize_inputs: bool = True,
        normalize_outputs: bool = True,
        subsample_factor: float = 1.0,
        optimizer: OptimizerClass = None,
        optimizer_args: Mapping[str, Any] | None = None,
        seed: Seed = None,
        **mlp_options: Any,
    ) -> None:
        if mlp_options.pop("adaptive_std", False) or mlp_options.pop("std_share_network", False):
            raise UserError("this baseline's spread is one number; leave out what makes it an MLP.")
        model = GaussianMlp(1, seed, min_std=None, **mlp_options)
        options = mlp_options | {
            "use_trust_region": use_trust_region,
            "max_kl_step": max_kl_step,
            "normalize_inputs": normalize_inputs,
            "normalize_outputs": normalize_outputs,
            "subsample_factor": subsample_factor,
        }
        super().__init__(env_spec, name, model, optimizer, optimizer_args, options)
        constraint = (self._mean_kl, max_kl_step) if use_trust_region else None
        self.optimizer.update_opt(self._loss, model, constraint)
        self._parameters = compiled(lambda x: parameters(model(x)))

    def fit(self, paths: Sequence[Path], seed: Seed = None) -> dict[str, float]:
        x, y = _flat_observations(paths), end_to_end(paths, "returns")[:, None]
        if (share := self.options["subsample_factor"]) < 1:
            seed = seed_stream(seed)
            rows = seed.integers(len(x), size=max(int(share * len(x)), 1))
            x, y = x[rows], y[rows]
        x, y = self.x_scaler.fit(x), self.y_scaler.fit(y)
        inputs = x, y, self._parameters(x)  # garage's old model is this one, before the fit.
        columns = self._optimize(inputs, seed)
        if self.options["use_trust_region"]:
            columns[f"{self.name}/MeanKL"] = self.optimizer.constraint_val(inputs)
        return columns

    def _predict(self, x: tf.Tensor) -> tf.Tensor:
        return self.model(x).distribution.loc

    def _loss(self, x: tf.Tensor, y: tf.Tensor, old: Sequence[tf.Tensor]) -> tf.Tensor:
        return -tf.reduce_mean(self.model(x).log_prob(y))

    def _mean_kl(self, x: tf.Tensor, y: tf.Tensor, old: Sequence[tf.Tensor]) -> tf.Tensor:
        return tf.reduce_mean(diagonal_normal(*old).kl_divergence(self.model(x)))


def _flat_observations(paths: Sequence[Path]) -> np.ndarray:
    observations = end_to_end(paths, "observations")
    return observations.reshape(len(observations), -1)
