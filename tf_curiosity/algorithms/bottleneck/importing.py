"""From a checkpoint of the bottleneck to a run."""

from typing import Any

from tf_curiosity.algorithms import Parse
from tf_curiosity.algorithms.bottleneck.variable_names import original_variables
from tf_curiosity.algorithms.rnd import importing as rnd
from tf_curiosity.legacy.saved import Saved
from tf_curiosity.legacy.transfer import SLOT, Transfer
from tf_curiosity.networks.normaliser import frame_normalisers
from tf_curiosity.training.on_policy import OnPolicyLoop
from tf_curiosity.training.policy_agent import PolicyAgent


def describe(saved: Saved, parse: Parse) -> dict[str, Any]:
    scheduled = saved.find(f".*rew_counter{SLOT}")  # Only then does Adam move the counter.
    return rnd.describe_body(saved) | {"use_sched": True if scheduled else None}


def load_agent(transfer: Transfer, settings: Any, agent: PolicyAgent) -> None:
    rnd.load_networks(transfer, original_variables(agent))
    rnd.load_statistics(transfer, frame_normalisers(agent.bonus))


def load_loop(transfer: Transfer, settings: Any, agent: PolicyAgent, loop: OnPolicyLoop) -> None:
    variables = original_variables(agent)
    if not settings.use_sched:
        del variables["ppo/rew_counter"]
    rnd.load_optimizer(transfer, variables, loop)
