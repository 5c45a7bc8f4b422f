"""From garage's networks of DDPG, TD3 or DQN to a run."""

import itertools
import re
from typing import Any

from tf_curiosity.algorithms import Parse
from tf_curiosity.algorithms.garage import scopes
from tf_curiosity.algorithms.garage.off_policy.settings import DqnSettings
from tf_curiosity.algorithms.garage.variable_names import original_names
from tf_curiosity.legacy.saved import Saved
from tf_curiosity.legacy.transfer import Transfer
from tf_curiosity.training.off_policy.agent import GreedyAgent

_NAMES = {"policy": "the policy", "qf": "the Q-function", "qf2": "the second Q-function"}


def describe(saved: Saved, parse: Parse) -> dict[str, Any]:
    if isinstance(parse({}), DqnSettings):
        return {f"qf.{name}": value for name, value in _describe_discrete(saved).items()}
    policy = scopes.assign_role(saved, "policy", scopes.scopes_with(saved, "mlp/.*"), required=True)
    flags: dict[str, Any] = {"policy.hidden_sizes": scopes.hidden_sizes(saved, f"{policy}/mlp")}
    critics = scopes.scopes_with(saved, "mlp_concat/.*")
    qf = scopes.assign_role(saved, "qf", critics if "qf" in saved.scopes else critics[:1])
    scopes.assign_role(saved, "qf2", critics)
    if critics:
        layers = scopes.kernels(saved, f"{qf}/mlp_concat")
        wider = [saved.size(b, 0) > saved.size(a) for a, b in itertools.pairwise(layers)]
        merge = wider.index(True) + 1 if any(wider) else 0
        flags["qf.hidden_sizes"] = scopes.hidden_sizes(saved, f"{qf}/mlp_concat")
        flags["qf.action_merge_layer"] = -2 if merge == len(layers) - 2 else merge
    return flags


def _describe_discrete(saved: Saved) -> dict[str, Any]:
    head = r"(?:\w+/)?(?:mlp|action_value)/output/kernel"
    qf = re.escape(scopes.assign_role(saved, "qf", scopes.scopes_with(saved, head), required=True))
    mlp = saved.find(f"{qf}/{head}")[0].removesuffix("/output/kernel")
    convolutions = saved.find(rf"{qf}/\w+/cnn/h\d/weight")
    return {
        "hidden_sizes": scopes.hidden_sizes(saved, mlp),
        "dueling": mlp.endswith("action_value"),
        "filters": [saved.size(name, axis) for name in convolutions for axis in (3, 0, 1)],
        "max_pooling": any("MaxPooling" in name for name in convolutions),
    }


def load_agent(transfer: Transfer, settings: Any, agent: GreedyAgent) -> None:
    for role, network in agent.networks.items():
        acts = role == next(iter(agent.networks))
        variables = original_names(network, transfer.saved.scopes[role])
        transfer.fill(_NAMES[role], variables, "" if acts else "It starts untrained.")


def load_loop(transfer: Transfer, settings: Any, agent: GreedyAgent, loop: Any) -> None:
    for role, network in agent.networks.items():
        trained = loop.learner.parts.get(role, loop.learner)  # DQN trains its one network itself.
        lagging = original_names(network, f"target_{role}")
        slots = {name: trained.target.counterpart(variable) for name, variable in lagging.items()}
        transfer.fill(f"the target of {_NAMES[role]}", slots, "It starts as a copy.")
        variables = original_names(network, transfer.saved.scopes[role])
        hint = "action" if role == "policy" else "qf"
        transfer.fill_adam(f"Adam's state for {_NAMES[role]}", trained.optimizer, variables, hint)
    scopes.load_normalize(transfer, agent, loop.sampler.copies.normalizer)
