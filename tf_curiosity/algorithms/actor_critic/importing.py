"""From a whole model of the PyTorch actor-critics to a run."""

import math
import re
from typing import Any

from tf_curiosity.algorithms import Parse
from tf_curiosity.algorithms.actor_critic import settings as names
from tf_curiosity.algorithms.actor_critic.assembly import ActorCriticAgent
from tf_curiosity.algorithms.actor_critic.variable_names import from_torch, original_names
from tf_curiosity.legacy.saved import Saved
from tf_curiosity.legacy.transfer import Transfer


def describe(saved: Saved, parse: Parse) -> dict[str, Any]:
    """Upstream saves to <algo>/<env>.pt, so this also notes any id in `saved`."""
    if re.fullmatch(r"\w+-v\d+", saved.path.stem):
        saved.flags["env"] = saved.path.stem
    folder = saved.path.absolute().parent.name
    upstream = {"algo": folder if folder in ("a2c", "ppo", "acktr") else None}

    if saved.find("conv1.weight"):
        return upstream | {"policy": names.CNN, "num_stack": saved.size("conv1.weight", 1)}
    if saved.find("conv1_a.weight"):
        return _describe_pixels(saved)
    if saved.find("a_log_std"):
        return {"policy": names.LATENT}
    inputs = saved.size("a_fc1.weight", 1)
    frame = parse({"policy": names.MLP, "num_stack": 1}).environment().spaces().observation_space
    size = math.prod(frame.shape) if frame.shape else int(frame.n)
    return upstream | {"policy": names.MLP, "num_stack": max(inputs // size, 1)}


def _describe_pixels(saved: Saved) -> dict[str, Any]:
    if saved.arrays["conv1_a.weight"].ndim == 5:
        return {"policy": names.VOLUMES}
    halvings = len(saved.find(r"conv\d_a.weight"))
    side = math.isqrt(saved.size("linear1_a.weight", 1) // 16) * 2**halvings
    return {
        "policy": names.PIXELS,
        "frame_size": side,
        "num_stack": saved.size("conv1_a.weight", 1),
    }


def load_agent(transfer: Transfer, settings: Any, agent: ActorCriticAgent) -> None:
    later = settings.policy == names.MLP and transfer.saved.find(r"dist\..*")
    variables = original_names(agent.policy, "MLPPolicyFF" if later else settings.policy)
    transfer.fill("the model", variables, layout=from_torch)
    for own in filter(None, (agent.policy.obs_filter, agent.policy.enc_filter)):
        sums = {f"{own.name}.{variable.name}": variable for variable in own.weights}
        transfer.fill(f"its {own.name}", sums, "It starts afresh, so the outputs will differ.")


def load_loop(transfer: Transfer, settings: Any, agent: ActorCriticAgent, loop: Any) -> None:
    transfer.report.append("Not in the file: the optimiser's state. It starts afresh.")
