"""The names and layouts that the originals' `state_dict` gives to a model's variables."""

import keras
import numpy as np

from tf_curiosity.policies.actor_critic import ActorCritic
from tf_curiosity.policies.heads import LogStdHead

# In upstream's models each bias is a layer of its own.
_BIASES = {
    **{f"{tower}_fc{n}": f"{tower}_ab{n}" for tower in "av" for n in (1, 2, 3)},
    **{f"conv{n}": f"ab{n}" for n in (1, 2, 3)},
    **{"a_fc_mean": "a_ab_mean", "linear1": "ab_fc1", "critic_linear": "ab_fc2"},
    **{"dist.linear": "dist.ab", "dist.fc_mean": "dist.ab_mean"},
}


def original_names(policy: ActorCritic, model: str) -> dict[str, keras.Variable]:
    """`model` is the original's class; MLPPolicyFF is the later form of MLPPolicy."""
    is_box, separate = isinstance(policy.head, LogStdHead), model.endswith("Separate")
    renamed = {"fc1": "latent_model.fc1", "fcr": "latent_model.fcr"}
    log_std = "a_log_std" if separate else "a_ab_logstd.bias"
    if model in ("MLPPolicyFF", "CNNPolicy"):
        renamed[policy.action.name] = "dist.fc_mean" if is_box else "dist.linear"
        log_std = "dist.ab_logstd.bias"
    names = {log_std: policy.head.log_std} if is_box else {}
    for layer in policy.layers:
        if hasattr(layer, "kernel"):
            name = renamed.get(layer.name, layer.name)
            bias = name if separate else _BIASES[name]
            names |= {f"{name}.weight": layer.kernel, f"{bias}.bias": layer.bias}
    return names


def from_torch(name: str, array: np.ndarray) -> np.ndarray:
    """A kernel is [out, in, ...] there."""
    return np.moveaxis(array, (0, 1), (-1, -2)) if name.endswith("weight") else array.ravel()
