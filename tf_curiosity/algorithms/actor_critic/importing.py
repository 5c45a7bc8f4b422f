"""From a whole model of the PyTorch actor-critics to a run."""

import math
from typing import Any

from tf_curiosity.algorithms import Parse
from tf_curiosity.algorithms.actor_critic import settings as names
from tf_curiosity.algorithms.actor_critic.variable_names import from_torch, original_names
from tf_curiosity.errors import UserError
from tf_curiosity.legacy.saved import Saved
from tf_curiosity.legacy.torch_model import note_environment
from tf_curiosity.legacy.torch_names import role
from tf_curiosity.legacy.transfer import Transfer
from tf_curiosity.training.policy_agent import PolicyAgent

_LATENT_UNITS = 32  # of the critic; upstream's has 64


def describe(saved: Saved, parse: Parse) -> dict[str, Any]:
    """Upstream saves to <algo>/<env>.pt, so this also notes any id in `saved`."""
    if "ppo2" in saved.algorithms:
        raise UserError(
            f"{saved.path} is a PyTorch actor-critic of another revision, whose network and "
            "normalisation are those of ppo2; write: import ppo2"
        )
    note_environment(saved)
    folder = saved.path.absolute().parent.name
    upstream = {"algo": folder if folder in ("a2c", "ppo", "acktr") else None}

    if (first := _stored(saved, "conv1.weight")) in saved.arrays:
        return upstream | {"policy": names.CNN, "num_stack": saved.size(first, 1)}
    if saved.find("conv1_a.weight"):
        return _describe_pixels(saved)
    inputs = saved.size(_stored(saved, "a_fc1.weight"), 1)
    if saved.size(_stored(saved, "v_fc1.weight"), 0) == _LATENT_UNITS:
        return {"policy": names.LATENT}
    frame = parse({"policy": names.MLP, "num_stack": 1}).environment().spaces().observation_space
    size = math.prod(frame.shape) if frame.shape else int(frame.n)
    return upstream | {"policy": names.MLP, "num_stack": max(inputs // size, 1)}


def _stored(saved: Saved, name: str) -> str:
    """The file's own name for that variable, if it has one."""
    return next((each for each in saved.arrays if role(each) == role(name)), name)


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


def load_agent(transfer: Transfer, settings: Any, agent: PolicyAgent) -> None:
    original = original_names(agent.policy, settings.policy)
    variables = {_stored(transfer.saved, name): each for name, each in original.items()}
    transfer.fill("the model", variables, layout=from_torch)
    for norm in filter(None, (agent.policy.obs_filter, agent.policy.enc_filter)):
        sums = {f"{norm.name}.{variable.name}": variable for variable in norm.weights}
        transfer.fill(f"its {norm.name}", sums, "It starts afresh, so the outputs will differ.")
    transfer.leave_out(r"\w+_filter\.(mean|std)", "which follow from the sums")
    transfer.leave_out(r"(latent_model\.)?enc_filter\..*", "which this model never uses")


def load_loop(transfer: Transfer, settings: Any, agent: PolicyAgent, loop: Any) -> None:
    transfer.report.append("Not in the file: the optimiser's state. It starts afresh.")
