"""The names that baselines gives to a policy's variables."""

import keras

from tf_curiosity.policies.heads import LogStdHead
from tf_curiosity.policies.with_value import ValuePolicy


def original_names(policy: ValuePolicy, scope: str) -> dict[str, keras.Variable]:
    """There a convolution's bias is [1, C, 1, 1], and `logstd` [1, n]."""
    layers = {"pi": policy.action, "vf" if policy.value.units == 1 else "q": policy.value}
    for network in filter(None, (policy.network, policy.value_network)):
        layers |= {f"{network.name}/{layer.name}": layer for layer in network.layers}
    names: dict[str, keras.Variable] = {}
    for path, layer in layers.items():
        if hasattr(layer, "kernel"):
            names |= {f"{path}/w": layer.kernel, f"{path}/b": layer.bias}
        elif isinstance(layer, keras.layers.LayerNormalization):
            path = path.replace("mlp_norm0", "LayerNorm").replace("mlp_norm", "LayerNorm_")
            names |= {f"{path}/beta": layer.beta, f"{path}/gamma": layer.gamma}
    if lstm := policy.lstm:
        is_normed = bool(lstm.norms[0].weights)
        path = "pi/lnlstm" if is_normed else "pi/lstm"
        names |= {f"{path}/{x.name}": x.kernel for x in (lstm.of_input, lstm.of_state)}
        names[f"{path}/b"] = lstm.bias
        for letter, norm in zip("xhc", lstm.norms if is_normed else (), strict=False):
            names |= {f"{path}/g{letter}": norm.gamma, f"{path}/b{letter}": norm.beta}
    if isinstance(policy.head, LogStdHead):
        names["pi/logstd"] = policy.head.log_std
    return {f"{scope}/{name}".lstrip("/"): variable for name, variable in names.items()}
