"""garage's Q-functions. Their `mlp_options` are the nonlinearities and initialisers of `Mlp`."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError
from tf_curiosity.networks.convolution import Conv2D
from tf_curiosity.networks.inputs import ObservationFormat, action_size
from tf_curiosity.networks.layers import Layers, Seed, seed_stream
from tf_curiosity.networks.mlp import Mlp, as_floats, divisor
from tf_curiosity.networks.model import Model
from tf_curiosity.networks.pooling import MaxPooling2D
from tf_curiosity.networks.stack import Layered


class ContinuousMLPQFunction(Model):
    """From [observations, actions] to values [N, 1]."""

    def __init__(
        self,
        env_spec: Spaces,
        *,
        name: str = "ContinuousMLPQFunction",
        hidden_sizes: Sequence[int] = (32, 32),
        action_merge_layer: int = -2,
        seed: Seed = None,
        **mlp_options: Any,
    ) -> None:
        super().__init__(name=name)
        options: dict[str, Any] = {"hidden_sizes": hidden_sizes} | mlp_options
        self.options = options | {"action_merge_layer": action_merge_layer}
        self._observations = ObservationFormat(env_spec.observation_space)
        self.mlp = Mlp("mlp_concat", 1, seed, merge_layer=action_merge_layer, **options)
        self([self._observations.blank(), tf.zeros((1, action_size(env_spec.action_space)))])

    def call(self, inputs: Sequence[tf.Tensor]) -> tf.Tensor:
        observations, actions = inputs
        return self.mlp(as_floats(self._observations, observations), actions)


class DiscreteQFunction(Layered):
    """From observations to a value for each action."""

    def __init__(
        self,
        env_spec: Spaces,
        name: str,
        trunk: Sequence[keras.Layer],
        dueling: bool,
        seed: Seed,
        mlp_options: dict[str, Any],
    ) -> None:
        super().__init__(name=name)
        self.options = mlp_options | {"dueling": dueling, "filters": ()}
        self._observations = ObservationFormat(env_spec.observation_space)
        self.trunk = list(trunk)
        actions, seeds = action_size(env_spec.action_space), seed_stream(seed)
        self.action_value = Mlp("action_value" if dueling else "mlp", actions, seeds, **mlp_options)
        self.state_value = Mlp("state_value", 1, seeds, **mlp_options) if dueling else None
        self(self._observations.blank())

    def call(self, observations: tf.Tensor) -> tf.Tensor:
        form = self._observations
        features = self.through_trunk(form.arrange(observations), divisor(form))
        values = self.action_value(features)
        if self.state_value is None:
            return values
        return self.state_value(features) + values - tf.reduce_mean(values, 1, keepdims=True)


class DiscreteMLPQFunction(DiscreteQFunction):
    _dueling, _default_name = False, "DiscreteMLPQFunction"

    def __init__(
        self,
        env_spec: Spaces,
        *,
        name: str | None = None,
        hidden_sizes: Sequence[int] = (32, 32),
        seed: Seed = None,
        **mlp_options: Any,
    ) -> None:
        options = {"hidden_sizes": hidden_sizes} | mlp_options
        super().__init__(env_spec, name or self._default_name, [], self._dueling, seed, options)


class DiscreteMLPDuelingQFunction(DiscreteMLPQFunction):
    """Two MLPs that share nothing: one for the state's value, one for each action's advantage."""

    _dueling, _default_name = True, "DiscreteMLPDuelingQFunction"


class DiscreteCNNQFunction(DiscreteQFunction):
    """`filters` has (channels, (height, width)) for each convolution."""

    def __init__(
        self,
        env_spec: Spaces,
        filters: Sequence[tuple[int, Sequence[int]]],
        strides: Sequence[int],
        *,
        name: str = "DiscreteCNNQFunction",
        hidden_sizes: Sequence[int] = (256,),
        padding: str = "SAME",
        max_pooling: bool = False,
        pool_shapes: Sequence[int] = (2, 2),
        pool_strides: Sequence[int] = (2, 2),
        cnn_hidden_nonlinearity: Any = "relu",
        dueling: bool = False,
        seed: Seed = None,
        **mlp_options: Any,
    ) -> None:
        observations = ObservationFormat(env_spec.observation_space)
        seeds = seed_stream(seed)
        layout = {"padding": padding.lower(), "data_format": "channels_last"}
        w_init = mlp_options.get("hidden_w_init", "glorot_uniform")
        b_init = mlp_options.get("hidden_b_init", "zeros")
        trunk = []
        for index, ((channels, window), stride) in enumerate(zip(filters, strides, strict=True)):
            trunk.append(
                Conv2D(
                    channels,
                    window,
                    stride,
                    activation=cnn_hidden_nonlinearity,
                    **Layers(seeds).named(f"h{index}", w_init, b_init),
                    **layout,
                )
            )
            if max_pooling:
                trunk.append(MaxPooling2D(pool_shapes, pool_strides, **layout))
        _check_fit(trunk, observations)
        options = {"hidden_sizes": hidden_sizes} | mlp_options
        super().__init__(env_spec, name, trunk, dueling, seeds, options)
        self.options |= {
            "filters": filters,
            "strides": strides,
            "padding": padding,
            "max_pooling": max_pooling,
            "pool_shapes": pool_shapes,
            "pool_strides": pool_strides,
            "cnn_hidden_nonlinearity": cnn_hidden_nonlinearity,
        }


def _check_fit(trunk: Sequence[keras.Layer], observations: ObservationFormat) -> None:
    shape = (1, *observations.shape)
    try:
        for layer in trunk:
            shape = layer.compute_output_shape(shape)
        fits = min(shape) > 0
    except ValueError:
        fits = False
    if not fits:
        raise UserError(
            f"--qf.filters do not fit the observations, which are {observations}; give fewer or "
            "smaller filters and strides, or --qf.padding=SAME."
        )
