"""The names that the original's graph gives to an agent's weights."""

import keras

from tf_curiosity.training.policy_agent import PolicyAgent

_SPACES = {"none": "feature_extractor", "idf": "inverse_dynamics"}
_LAYERS = {"conv": "conv2d", "deconv": "conv2d_transpose"}


def original_variables(agent: PolicyAgent, feat_learning: str) -> dict[str, keras.Variable]:
    """The observation statistics are left out, as the original holds them as constants."""
    space = _SPACES.get(feat_learning, "vae")
    scopes = {
        "policy/trunk/": "pol/pol_features/",
        "policy/": "pol/pol/",
        "bonus/features/trunk/": f"{space}/{space}_features/",
        "bonus/features/decoder/pos_bias": "vae/vae/vaedecoder/pos_bias/pos_bias",
        "bonus/features/decoder/": "vae/vae/vaedecoder/",
        "bonus/features/scale": "vae/vae/vaedecoder/scale",
        "bonus/features/": f"{space}/{space}/",
        "bonus/trunk/": "dynamics_features/",
        "bonus/dynamics/": "dynamics_loss/dynamics/",
        "bonus/unet/dynamics/": "pixel_dynamics_loss/pixel_dynamics/",
        "bonus/unet/": "pixel_dynamics_loss/pixel_dynamics/",
    }
    by_id: dict[int, tuple[str, keras.Variable]] = {}  # A shared trunk is the policy's.
    for path, variable in agent.variables().items():
        if "/normaliser/" not in path:
            prefix = next(prefix for prefix in scopes if path.startswith(prefix))
            rest = path.removeprefix(prefix)
            stem = rest.split("/")[0].split("_")[0]
            name = scopes[prefix] + _LAYERS.get(stem, stem) + rest.removeprefix(stem)
            by_id.setdefault(id(variable), (name, variable))
    return dict(by_id.values())
