"""The feature spaces' names, and the options that each refuses. No TensorFlow, for quick flags."""

from tf_curiosity.errors import UserError

VAES = ("vaesph", "vaenonsph")
FEATURE_SPACES = ("none", "idf", *VAES, "pix2pix")


def check_feature_options(
    feat_learning: str, feat_dim: int, layernorm: bool, dyn_from_pixels: bool, shared: bool
) -> None:
    name = f"--feat_learning={feat_learning}"
    if feat_learning not in FEATURE_SPACES:
        raise UserError(f"{name} is not valid; give {' or '.join(FEATURE_SPACES)}.")
    pixels = feat_learning == "pix2pix"
    refused = {
        "layernorm": layernorm and (pixels or feat_learning in VAES),
        "dyn_from_pixels": dyn_from_pixels and pixels,
        "features_shared_with_policy": shared and pixels,
    }
    for option, is_refused in refused.items():
        if is_refused:
            raise UserError(f"{name} does not work with --{option}; leave one of them out.")
    if feat_learning in VAES and shared and feat_dim % 2:
        raise UserError(f"{name} halves shared features; give an even --feat_dim.")
