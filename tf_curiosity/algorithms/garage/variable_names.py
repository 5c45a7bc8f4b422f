"""The names that garage gives to its networks' variables."""

import keras

from tf_curiosity.value_functions.q_functions import DiscreteCNNQFunction


def original_names(network: keras.Model, scope: str) -> dict[str, keras.Variable]:
    """`scope` is the network's name in garage. A convolution's bias is [1, 1, 1, C] there."""
    head, convolutions = scope, scope
    if isinstance(network, DiscreteCNNQFunction):
        head += "/MLPDuelingModel" if network.options["dueling"] else "/MLPModel"
        convolutions += "/CNNModelWithMaxPooling" if network.options["max_pooling"] else "/CNNModel"
    names = {}
    for part in network.layers:
        if isinstance(part, keras.layers.Conv2D):
            names[f"{convolutions}/cnn/{part.name}/weight"] = part.kernel
            names[f"{convolutions}/cnn/{part.name}/bias"] = part.bias
        for dense in getattr(part, "layers", ()):
            names[f"{head}/{part.name}/{dense.name}/kernel"] = dense.kernel
            names[f"{head}/{part.name}/{dense.name}/bias"] = dense.bias
    return names
