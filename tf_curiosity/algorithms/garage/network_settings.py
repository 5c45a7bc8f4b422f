"""The settings of garage's networks, under the names of their arguments."""

import dataclasses

from tf_curiosity.config.settings import setting

MAX_UNITS = 8192
NONLINEARITIES = ("relu", "tanh", "elu", "leaky_relu", "sigmoid", "softplus", "linear")
_SIZES = "Units of each hidden layer."
_HIDDEN = "That of the hidden layers."
_OUTPUT = "That of the output layer."


@dataclasses.dataclass(frozen=True, kw_only=True)
class ActorSettings:
    hidden_sizes: tuple[int, ...] = setting((64, 64), _SIZES, low=1, high=MAX_UNITS)
    hidden_nonlinearity: str = setting("relu", _HIDDEN, choices=NONLINEARITIES)
    output_nonlinearity: str = setting("tanh", _OUTPUT, choices=NONLINEARITIES)


@dataclasses.dataclass(frozen=True, kw_only=True)
class CriticSettings:
    hidden_sizes: tuple[int, ...] = setting((32, 32), _SIZES, low=1, high=MAX_UNITS)
    hidden_nonlinearity: str = setting("relu", _HIDDEN, choices=NONLINEARITIES)
    output_nonlinearity: str = setting("linear", _OUTPUT, choices=NONLINEARITIES)
    action_merge_layer: int = setting(
        -2, "The layer that the action enters: 0 is the first, and -1 the output layer."
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class DiscreteQSettings:
    hidden_sizes: tuple[int, ...] | None = setting(
        None, f"{_SIZES} Without it 32,32, or 256 after convolutions.", low=1, high=MAX_UNITS
    )
    hidden_nonlinearity: str = setting("relu", _HIDDEN, choices=NONLINEARITIES)
    output_nonlinearity: str = setting("linear", _OUTPUT, choices=NONLINEARITIES)
    dueling: bool = setting(False, "Estimate the state's value and the advantages apart.")

    # For pictures only
    filters: tuple[int, ...] = setting(
        (32, 8, 8, 64, 4, 4, 64, 3, 3),
        "For pictures: the channels, height and width of each convolution; empty for none.",
        low=1,
        high=1024,
    )
    strides: tuple[int, ...] = setting((4, 2, 1), "That of each convolution.", low=1, high=1024)
    padding: str = setting("SAME", "That of convolutions and pools.", choices=("SAME", "VALID"))
    cnn_hidden_nonlinearity: str = setting("relu", "The convolutions'.", choices=NONLINEARITIES)
    max_pooling: bool = setting(False, "Pool after each convolution.")
    pool_shapes: tuple[int, ...] = setting((2, 2), "A pool's height and width.", low=1, high=1024)
    pool_strides: tuple[int, ...] = setting((2, 2), "Its two strides.", low=1, high=1024)
