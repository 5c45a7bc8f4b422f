"""From a joblib file of action balance to a run."""

from typing import Any

from tf_curiosity.algorithms import Parse
from tf_curiosity.algorithms.action_balance.variable_names import original_variables
from tf_curiosity.algorithms.rnd import importing as rnd
from tf_curiosity.legacy.saved import Saved
from tf_curiosity.legacy.transfer import Transfer
from tf_curiosity.networks.normaliser import frame_normalisers
from tf_curiosity.training.on_policy import OnPolicyLoop
from tf_curiosity.training.policy_agent import PolicyAgent


def describe(saved: Saved, parse: Parse) -> dict[str, Any]:
    flags = rnd.describe_body(saved) | rnd.describe_bonus(saved) | {"action_balance_coef": "none"}
    if target := saved.find("ppo/action_balance/c1r/w"):
        flags |= {"action_balance_coef": 1, "array_action": saved.size(target[0], 2) > 1}
    return flags


def load_agent(transfer: Transfer, settings: Any, agent: PolicyAgent) -> None:
    rnd.load_networks(transfer, original_variables(agent))
    rnd.load_statistics(transfer, frame_normalisers(agent.bonus))
    if settings.action_balance_coef is not None:
        transfer.report.append(
            f"Not in the file: --action_balance_coef, taken as {settings.action_balance_coef:g}. "
            "The actions depend on it, and on the observation statistics."
        )


def load_loop(transfer: Transfer, settings: Any, agent: PolicyAgent, loop: OnPolicyLoop) -> None:
    rnd.load_optimizer(transfer, original_variables(agent), loop)
