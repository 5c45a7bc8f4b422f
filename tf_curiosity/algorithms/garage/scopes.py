"""What the names and shapes of garage's variables tell about its networks."""

import re

from tf_curiosity.envs.normalize import Normalizer
from tf_curiosity.errors import UserError
from tf_curiosity.legacy.saved import Saved, listing
from tf_curiosity.legacy.transfer import Transfer
from tf_curiosity.training.episodic.agent import StochasticAgent
from tf_curiosity.training.off_policy.agent import GreedyAgent

_COPIES = r"(?:target_|old_)[^/]*|[^/]*_old_model"


def scopes_with(saved: Saved, pattern: str) -> list[str]:
    """The networks, but for their lagging copies, that have such a variable."""
    names = saved.find(f"(?!(?:{_COPIES})/)[^/]+/(?:{pattern})")
    return sorted({name.partition("/")[0] for name in names})


def assign_role(saved: Saved, role: str, candidates: list[str], required: bool = False) -> str:
    """Notes the one candidate as that network's scope, unless the file has told it."""
    told = saved.scopes.pop(role, None)
    free = [each for each in candidates if each not in saved.scopes.values()]
    free = [told] if told in candidates else free
    if len(free) > 1:
        raise UserError(
            f"{saved.path} has several networks that may be the {role} ({listing(free)}); drop the "
            "others with --ignore=NAME/*."
        )
    if required and not free:
        raise saved.unlike(f"has no network that could be the {role}")
    saved.scopes[role] = free[0] if free else f"<{role}>"
    return saved.scopes[role]


def kernels(saved: Saved, mlp: str) -> list[str]:
    """Those of an MLP, from its input to its output."""
    count = len(saved.find(rf"{re.escape(mlp)}/hidden_\d+/kernel"))
    return [*(f"{mlp}/hidden_{index}/kernel" for index in range(count)), f"{mlp}/output/kernel"]


def hidden_sizes(saved: Saved, mlp: str) -> tuple[int, ...]:
    return tuple(saved.size(name) for name in kernels(saved, mlp)[:-1])


def load_normalize(
    transfer: Transfer, agent: GreedyAgent | StochasticAgent, normalizer: Normalizer
) -> None:
    if "normalize" not in transfer.saved.flags:
        transfer.report.append(
            "Not in the file: --normalize, nonlinearities and strides. Give any that it was "
            "trained with."
        )
    kinds = {
        "obs": (agent.normalization.obs_alpha, normalizer.observation_moments),
        "reward": (agent.normalization.reward_alpha, normalizer.reward_moments),
    }
    for kind, (is_on, moments) in kinds.items():
        shapes = dict.fromkeys(
            (f"{kind}_mean", f"{kind}_var") if is_on else (), moments.mean.shape[1:]
        )
        if arrays := transfer.take(
            f"normalize's {kind} statistics",
            shapes,
            "They start afresh, so the actions will differ.",
        ):
            moments.mean[:], moments.var[:] = arrays.values()
    agent.wrapper.adopt(normalizer.observation_moments)
