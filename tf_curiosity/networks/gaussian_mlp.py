"""garage's Gaussian MLP, for its policies, encoders and baselines."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.errors import UserError, check_range
from tf_curiosity.networks.distributions import Distribution, diagonal_normal
from tf_curiosity.networks.layers import Seed, seed_stream
from tf_curiosity.networks.mlp import Mlp
from tf_curiosity.networks.model import Model

# From a raw spread to a deviation, and back. The second is log(eˣ - 1), safe from overflow.
_PARAMETERIZATIONS = {
    "exp": (tf.exp, math.log),
    "softplus": (tf.nn.softplus, lambda std: std + math.log(-math.expm1(-std))),
}
_STD_INITIALISERS = "std_hidden_w_init", "std_hidden_b_init", "std_output_w_init"


class GaussianMlp(Model):
    """The raw spread is a vector, the output of its own MLP, or half of the mean's MLP's."""

    def __init__(
        self,
        output_size: int,
        seed: Seed,
        *,
        hidden_sizes: Sequence[int] = (32, 32),
        hidden_nonlinearity: Any = "tanh",
        learn_std: bool = True,
        init_std: float = 1.0,
        min_std: float | None = 1e-6,
        max_std: float | None = None,
        adaptive_std: bool = False,
        std_share_network: bool = False,
        std_hidden_sizes: Sequence[int] = (32, 32),
        std_hidden_nonlinearity: Any = "tanh",
        std_output_nonlinearity: Any = None,
        std_parameterization: str = "exp",
        **mlp_options: Any,
    ) -> None:
        check_range("init_std", init_std, 1e-30)
        check_range("min_std", min_std or 0, 0, max_std or math.inf)
        std_inits = {k[4:]: mlp_options.pop(k) for k in _STD_INITIALISERS if k in mlp_options}
        if std_parameterization not in _PARAMETERIZATIONS:
            raise UserError(f"std_parameterization={std_parameterization!r}; give exp or softplus.")
        super().__init__(name="dist_params")
        self._to_std, to_raw = _PARAMETERIZATIONS[std_parameterization]
        self._limits = [to_raw(limit) if limit else None for limit in (min_std, max_std)]
        seeds, start = seed_stream(seed), np.full(output_size, to_raw(init_std), np.float32)
        mlp_options |= {"hidden_sizes": hidden_sizes, "hidden_nonlinearity": hidden_nonlinearity}

        if std_share_network:
            bias = keras.initializers.Constant(np.concatenate([np.zeros_like(start), start]))
            mlp_options["output_b_init"] = bias
            self.mlp = Mlp("mean_std_network", 2 * output_size, seeds, **mlp_options)
            self.spread = None
            return
        self.mlp = Mlp("mean_network", output_size, seeds, **mlp_options)
        if adaptive_std:
            self.spread = Mlp(
                "log_std_network",
                output_size,
                seeds,
                hidden_sizes=std_hidden_sizes,
                hidden_nonlinearity=std_hidden_nonlinearity,
                output_nonlinearity=std_output_nonlinearity,
                output_b_init=keras.initializers.Constant(start),
                **std_inits,
            )
        else:
            self.spread = _Vector(start, learn_std)

    def call(self, features: tf.Tensor) -> Distribution:
        if self.spread is None:  # As in garage, any output nonlinearity acts on both halves.
            mean, raw = tf.split(self.mlp(features), 2, axis=1)
        else:
            mean, raw = self.mlp(features), self.spread(features)
        low, high = self._limits
        raw = raw if low is None else tf.maximum(raw, low)
        raw = raw if high is None else tf.minimum(raw, high)
        return diagonal_normal(mean, self._to_std(raw))


class _Vector(keras.Layer):
    def __init__(self, start: np.ndarray, trainable: bool) -> None:
        super().__init__(name="log_std_network")
        self.parameter = self.add_weight(start.shape, start, trainable=trainable, name="parameter")

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return tf.convert_to_tensor(self.parameter)
