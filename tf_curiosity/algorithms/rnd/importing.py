"""From a checkpoint of RND to a run. Its forks use these parts too."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras

from tf_curiosity.algorithms import Parse
from tf_curiosity.algorithms.rnd.settings import WIDTHS, RndSettings
from tf_curiosity.algorithms.rnd.variable_names import original_variables
from tf_curiosity.legacy.saved import STATISTICS, Saved
from tf_curiosity.legacy.transfer import SLOT, Transfer
from tf_curiosity.networks.normaliser import FrameNormaliser, frame_normalisers
from tf_curiosity.training.on_policy import OnPolicyLoop
from tf_curiosity.training.policy_agent import PolicyAgent

Variables = Mapping[str, keras.Variable]

_ATARI_FEATURES = 2304
_WARM_UP_STEPS = 1280  # a fifth of the original's, and some tens of episodes
_SIZES = {width: name for name, width in WIDTHS.items()}


def describe(saved: Saved, parse: Parse) -> dict[str, Any]:
    flags = describe_body(saved) | describe_bonus(saved)
    if saved.find("ppo/pol/c1/w") and saved.size("ppo/pol/fc1/w", 0) > _ATARI_FEATURES:
        flags |= {"meta_rl": parse({}).plays_atari, "meta_rl_timing": "legacy"}
    if saved.find("ppo/fc3_step_pred/w"):
        trained = saved.find(f".*fc3_step_pred/w{SLOT}")
        flags |= {"step_prediction": True, "step_network": "trained" if trained else "untrained"}
    return flags


def describe_body(saved: Saved, scope: str = "ppo/pol") -> dict[str, Any]:
    hidden, cell = saved.size(f"{scope}/fc1/w"), saved.find(f"{scope}/rnn/gru_cell/htil/w")
    state = saved.size(cell[0]) if cell else None
    # The bonus's filters tell the width. Without a bonus, any that divides the sizes will do.
    target = saved.find(r"ppo/(target_net_\d+/)?c1r/w")
    width = saved.size(target[0]) // 16 if target else 2 - (hidden % 2 or (state or 0) % 2)
    if width not in _SIZES:
        raise saved.unlike(f"has {target[0]} with {saved.size(target[0])} filters")
    return {
        "policy": "rnn" if cell else "cnn",
        "policy_size": _SIZES[width],
        "hidsize": hidden // width,
        "memsize": state and state // width,
        "extrahid": bool(saved.find(f"{scope}/fc2val/w")),
        "warmup_steps": 0 if saved.find(STATISTICS[0]) else _WARM_UP_STEPS,
    }


def describe_bonus(saved: Saved) -> dict[str, Any]:
    """The dynamics bonus joins the action to the input of each dense layer."""
    layer = saved.find("ppo/fc1r_hat2_pred/w")
    return {"dynamics_bonus": bool(layer) and saved.size(layer[0], 0) > saved.size(layer[0], 1)}


def load_agent(transfer: Transfer, settings: RndSettings, agent: PolicyAgent) -> None:
    load_networks(transfer, original_variables(agent))
    load_statistics(transfer, frame_normalisers(agent.bonus))


def load_loop(transfer: Transfer, settings: Any, agent: PolicyAgent, loop: OnPolicyLoop) -> None:
    load_optimizer(transfer, original_variables(agent), loop)


def load_networks(transfer: Transfer, variables: Variables, policy: str = "ppo/pol/") -> None:
    of_policy = {name: variable for name, variable in variables.items() if name.startswith(policy)}
    transfer.fill("the policy", of_policy)
    others = {name: variable for name, variable in variables.items() if name not in of_policy}
    transfer.fill("the bonus", others, "It starts untrained, also in an export.")


def load_statistics(transfer: Transfer, normalisers: Sequence[FrameNormaliser]) -> None:
    shapes = zip(STATISTICS, (*[normalisers[0].mean.shape] * 2, ()), strict=True)
    otherwise = (
        "They are estimated again from random play, so the bonus differs from the original's."
    )
    if arrays := transfer.take("the observation statistics", dict(shapes), otherwise):
        for normaliser in normalisers:
            normaliser.assign(*arrays.values())


def load_optimizer(transfer: Transfer, variables: Variables, loop: Any) -> None:
    transfer.fill_adam("Adam's state", loop.learner.optimizer, variables)
