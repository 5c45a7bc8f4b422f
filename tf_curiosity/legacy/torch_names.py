"""One name for each variable of the PyTorch actor-critics, whichever revision saved it."""

import re

_OTHER_NAMES = {
    "conv1": ("ab1", "main.0"),
    "conv2": ("ab2", "main.2"),
    "conv3": ("ab3", "main.4"),
    "linear1": ("ab_fc1", "main.7"),
    "a_fc1": ("a_ab1", "actor.0"),
    "a_fc2": ("a_ab2", "actor.2"),
    "v_fc1": ("v_ab1", "critic.0"),
    "v_fc2": ("v_ab2", "critic.2"),
    "value": ("critic_linear", "ab_fc2", "v_fc3", "v_ab3"),
    "action": (
        *("actor_linear", "ab_fc3", "dist.linear", "dist.ab"),
        *("a_fc_mean", "a_ab_mean", "dist.fc_mean", "dist.ab_mean"),
    ),
}
_LAYERS = {other: layer for layer, others in _OTHER_NAMES.items() for other in others}
_LOG_STDS = "a_log_std", "a_ab_logstd.bias", "dist.ab_logstd.bias", "dist.logstd.bias"


def role(name: str) -> str:
    """Such as `conv1.bias`, `action.weight` or `log_std`."""
    name = re.sub(r"^(module\.|_orig_mod\.)*(base\.)?", "", name).replace("._bias", ".bias")
    name = re.sub(r"\.(module|add_bias)(?=\.\w+$)", "", name)  # K-FAC splits a layer in two.
    layer, dot, last = name.rpartition(".")
    return "log_std" if name in _LOG_STDS else _LAYERS.get(layer, layer) + dot + last
