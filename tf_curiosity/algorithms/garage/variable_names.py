"""The names that garage gives to its networks' variables."""

import keras

from tf_curiosity.policies.stochastic import GaussianMLPEncoder
from tf_curiosity.value_functions.q_functions import DiscreteCNNQFunction


def original_names(network: keras.Model, scope: str) -> dict[str, keras.Variable]:
    """`scope` is the network's name in garage. A convolution's bias is [1, 1, 1, C] there.

    A policy's encoder has a scope of its own, and is left out.
    """
    head, convolutions = scope, scope
    if isinstance(network, GaussianMLPEncoder):
        head += "/GaussianMLPModel"
    if isinstance(network, DiscreteCNNQFunction):
        head += "/MLPDuelingModel" if network.options["dueling"] else "/MLPModel"
        convolutions += "/CNNModelWithMaxPooling" if network.options["max_pooling"] else "/CNNModel"
    names = {}
    for part in network.layers:
        if isinstance(part, keras.layers.Conv2D):
            names[f"{convolutions}/cnn/{part.name}/weight"] = part.kernel
            names[f"{convolutions}/cnn/{part.name}/bias"] = part.bias
        elif not isinstance(part, GaussianMLPEncoder):
            names |= names_under(head, part)
    return names


def names_under(scope: str, layer: keras.Layer) -> dict[str, keras.Variable]:
    """For a baseline's model, or a part of a network."""
    scope = f"{scope}/{layer.name}"
    if not isinstance(layer, keras.Model):
        return {f"{scope}/{variable.name}": variable for variable in layer.weights}
    return {k: v for part in layer.layers for k, v in names_under(scope, part).items()}
