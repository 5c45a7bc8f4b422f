"""From variables of curiosity's graph to a run. The original itself saves none."""

from typing import Any

from tf_curiosity.algorithms import Parse
from tf_curiosity.algorithms.curiosity.variable_names import original_variables
from tf_curiosity.algorithms.rnd import importing as rnd
from tf_curiosity.legacy.saved import Saved
from tf_curiosity.legacy.transfer import Transfer
from tf_curiosity.training.on_policy import OnPolicyLoop
from tf_curiosity.training.policy_agent import PolicyAgent

# By a name that only that space has.
_SPACES = {
    "inverse_dynamics/.*": "idf",
    "vae/.*/scale": "vaesph",
    "vae/.*": "vaenonsph",
    "pixel_dynamics_loss/.*": "pix2pix",
    "dynamics_loss/.*": "none",
}


def describe(saved: Saved, parse: Parse) -> dict[str, Any]:
    hidden = "pol/pol/dense/kernel"
    flags: dict[str, Any] = {"feat_dim": saved.size(hidden, 0), "hidsize": saved.size(hidden, 1)}
    if space := next((name for pattern, name in _SPACES.items() if saved.find(pattern)), None):
        own_trunk = space == "pix2pix" or saved.find(r"(?!pol)(\w+)/\1_features/.*")
        flags |= {
            "feat_learning": space,
            "features_shared_with_policy": not own_trunk,
            "dyn_from_pixels": bool(saved.find("dynamics_features/.*")),
        }
    return flags


def load_agent(transfer: Transfer, settings: Any, agent: PolicyAgent) -> None:
    rnd.load_networks(transfer, original_variables(agent, settings.feat_learning), "pol/")
    transfer.report.append(
        "Not in the file: --layernorm, and the observation statistics. Those are estimated again "
        "from random play, so the actions and the bonus differ a little from the original's."
    )


def load_loop(transfer: Transfer, settings: Any, agent: PolicyAgent, loop: OnPolicyLoop) -> None:
    rnd.load_optimizer(transfer, original_variables(agent, settings.feat_learning), loop)
