"""From a checkpoint of multi-head, and the pickled statistics beside it, to a run."""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np

from tf_curiosity.algorithms import Parse
from tf_curiosity.algorithms.multi_head.agent import Team
from tf_curiosity.algorithms.multi_head.forking import fitted_scale
from tf_curiosity.algorithms.multi_head.settings import MultiHeadSettings
from tf_curiosity.algorithms.multi_head.variable_names import original_variables
from tf_curiosity.algorithms.rnd import importing as rnd
from tf_curiosity.errors import UserError
from tf_curiosity.legacy.saved import Saved
from tf_curiosity.legacy.transfer import Transfer
from tf_curiosity.legacy.weights import read_attributes
from tf_curiosity.maths.moments import Moments
from tf_curiosity.networks.normaliser import frame_normalisers

_MOMENTS = "mean", "var", "count"
_PICKLED = {"ob_rms": _MOMENTS, "rff_rms": _MOMENTS, "rff_int": ("rewems",)}


def describe(saved: Saved, parse: Parse) -> dict[str, Any]:
    """Also adds the pickles' arrays to `saved`."""
    agents = len({name.split("/")[2] for name in saved.find(r"ppo/pol/agent_\d+/.*")})
    if not agents:
        raise saved.unlike("has nothing under ppo/pol/agent_0")
    for agent in range(agents):
        for what, names in _PICKLED.items():
            if (path := Path(f"{saved.path}_agent_{agent}_{what}")).exists():
                pickled = read_attributes(path, names)
                saved.arrays |= {f"agent_{agent}_{what}.{k}": array for k, array in pickled.items()}

    shared, block = bool(saved.find("ppo/pol/fc1/w")), math.lcm(agents, 4)
    flags = rnd.describe_body(saved, "ppo/pol" if shared else "ppo/pol/agent_0")
    if flags["policy"] == "cnn":
        flags |= {"indep_policy": not shared, "indep_rnd": bool(saved.find("ppo/target_net_0/.*"))}
    if saved.find("agent_0_ob_rms.mean"):
        flags["warmup_steps"] = 0
    return (
        flags
        | rnd.describe_bonus(saved)
        | {
            "num_agents": agents,
            "num_env": block * math.ceil(MultiHeadSettings.num_env / block),
            "div_type": "cls" if saved.find("ppo/div/.*") else "oracle",
        }
    )


def load_agent(transfer: Transfer, settings: MultiHeadSettings, team: Team) -> None:
    if settings.load_path:
        raise UserError("--load_path forks a run; import first, and then train with it.")
    rnd.load_networks(transfer, _variables(settings, team))
    if settings.counts_visits:
        unused = r"(ppo/)+(?!pol/|div/|beta).*|agent_\d+_.*"
        transfer.leave_out(unused, "as --rnd_type=oracle counts visits instead")
    elif not transfer.saved.find(r"agent_\d+_ob_rms.*"):
        rnd.load_statistics(transfer, frame_normalisers(team.bonus))
    else:
        normalisers = team.bonus.main.statistics.normalisers
        shape = tuple(normalisers[0].mean.shape)
        by_agent = _moments(
            transfer, "the observation statistics", "ob_rms", len(normalisers), shape
        )
        for normaliser, moments in zip(normalisers, by_agent, strict=True):
            normaliser.assign(*moments)
        if settings.dynamics_bonus:  # The original does not store the pooled ones.
            team.bonus.main.normaliser.assign(*functools.reduce(Moments.merge, by_agent))


def load_loop(transfer: Transfer, settings: MultiHeadSettings, team: Team, loop: Any) -> None:
    rnd.load_optimizer(transfer, _variables(settings, team), loop)
    if settings.counts_visits:
        return
    scalers = loop.learner.advantages.scalers
    by_agent = _moments(transfer, "the bonus's scale", "rff_rms", len(scalers), ())
    for scaler, moments in zip(scalers, by_agent, strict=False):
        scaler.moments = moments
    names = [f"agent_{agent}_rff_int.rewems" for agent in range(len(scalers))]
    shapes = {name: (np.size(transfer.saved.arrays.get(name, 0)) or 1,) for name in names}
    sums = transfer.take("its discounted sums", shapes, "They start at 0.")
    for scaler, its_sums in zip(scalers, sums.values(), strict=False):
        scale = scaler.get_state() | {"discounted_sum": its_sums.astype(np.float32)}
        scaler.set_state(fitted_scale(scale, len(scaler.discounted_sum)))


def _moments(
    transfer: Transfer, what: str, kind: str, agents: int, shape: tuple[int, ...]
) -> list[Moments]:
    shapes = {
        f"agent_{agent}_{kind}.{name}": () if name == "count" else shape
        for agent in range(agents)
        for name in _MOMENTS
    }
    arrays = [
        each.astype(float) for each in transfer.take(what, shapes, "It starts afresh.").values()
    ]
    return [Moments(*arrays[start : start + 3]) for start in range(0, len(arrays), 3)]


def _variables(settings: MultiHeadSettings, team: Team) -> rnd.Variables:
    return original_variables(team, settings.policy == "cnn" and not settings.indep_rnd)
