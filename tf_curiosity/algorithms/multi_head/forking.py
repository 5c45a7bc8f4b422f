"""Starting all agents of a new run from one agent of an earlier run."""

import re
from pathlib import Path

import numpy as np

from tf_curiosity.algorithms.multi_head.agent import Team
from tf_curiosity.algorithms.multi_head.settings import MultiHeadSettings
from tf_curiosity.errors import UserError
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.progress import say
from tf_curiosity.state import State

# For each part of an agent: where a run of multi_head or of rnd may keep it, best first.
_SOURCES = {
    r"policy/(?:agent(?:_\d+)?/)?": ["policy/agent{}/", "policy/"],
    r"bonus/bonus/(?:statistics/)?normaliser(?:_\d+)?/": [
        "bonus/bonus/statistics/normaliser{}/",
        "bonus/bonus/normaliser/",
        "bonus/normaliser/",
    ],
    r"bonus/bonus/(?:pair(?:_\d+)?/)?": [
        "bonus/bonus/pair{}/",
        "bonus/bonus/pair/",
        "bonus/bonus/",
        "bonus/",
    ],
}
_ARCHITECTURE = (
    *("policy", "indep_policy", "policy_size", "hidsize", "memsize", "extrahid"),
    "dynamics_bonus",
)


def fork(settings: MultiHeadSettings, team: Team) -> None:
    """The discriminator, the optimiser and the counts start afresh."""
    flag = f"--load_path={settings.load_path}"
    run = RunFolder(Path(settings.load_path).expanduser())
    if not run.exists() or run.algorithm() not in ("multi_head", "rnd"):
        raise UserError(f"{flag} is no run of multi_head or rnd; give the --logdir of one.")
    source = run.snapshot(settings.load_step, "--load_step")
    _check_alike(flag, source["settings"], settings.fixed_values())
    count = source["settings"].get("num_agents", 1)
    index = min(1, count - 1) if settings.load_agent is None else settings.load_agent
    if index >= count:
        raise UserError(
            f"--load_agent={index} is not in {run.path}; give one from 0 to {count - 1}."
        )

    say(f"Forking agent {index} of {run.path} at step {source['env_steps']:,}")
    fresh = team.get_weights()
    for name, variable in team.variables().items():
        if "/gru/" in name and settings.load_gru == "fresh":  # All get that agent's new cell.
            donor = min(index, settings.num_agents - 1)
            variable.assign(fresh[_candidates(name, donor)[0]])
        elif candidates := _candidates(name, index):
            found = next((source["weights"][k] for k in candidates if k in source["weights"]), None)
            if found is None or found.shape != variable.shape:
                raise UserError(
                    f"{flag} has nothing that fits {name}; give the --env, policy, sizes and bonus "
                    "of that run."
                )
            variable.assign(found)
    if "loop" in source:  # A snapshot has only the weights.
        scales = source["loop"]["learner"]["advantages"]
        scale = scales["scalers"][index] if "scalers" in scales else scales["scaler"]
        team.inherited_scale = fitted_scale(scale, settings.num_env // settings.num_agents)


def _check_alike(flag: str, source: State, new: State) -> None:
    """Else some of what that agent has learnt would be left behind."""
    source = {"indep_policy": True} | source  # A run of rnd has no such flag.
    for name in _ARCHITECTURE:
        if source[name] != new[name] and (name != "indep_policy" or new["policy"] == "cnn"):
            raise UserError(f"{flag} was trained with --{name}={source[name]}; give that too.")


def _candidates(name: str, agent: int) -> list[str]:
    for pattern, roots in _SOURCES.items():
        if match := re.match(pattern, name):
            return [
                root.format(f"_{agent}" if agent else "") + name[match.end() :] for root in roots
            ]
    return []


def fitted_scale(scale: State, num_envs: int) -> State:
    """Cut to this many environments, or padded with the first one's."""
    sums = scale["discounted_sum"][:num_envs]
    return scale | {
        "discounted_sum": np.pad(sums, (0, num_envs - len(sums)), constant_values=sums[0])
    }
