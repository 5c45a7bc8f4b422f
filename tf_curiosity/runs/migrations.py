"""What earlier releases stored, brought up to today's format as it is read.

Nothing else knows of an older format. Applying a migration twice changes nothing.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from tf_curiosity.maths.returns import RewardScaler
from tf_curiosity.state import State

_RND_AND_FORKS = "rnd", "bottleneck", "action_balance", "multi_head"
_POLICY_GRADIENTS = "vpg", "ppo", "trpo", "te_ppo"
_GARAGE = "ddpg", "td3", "dqn", "reps", *_POLICY_GRADIENTS


class FlagChanges(NamedTuple):
    """What makes today's flags describe the training that a run had."""

    added: dict[str, Any]  # for flags that it lacks
    reset: dict[str, Any]  # for flags that had no effect then, whatever it gave them


def flag_changes(version: int, algorithm: str, flags: Mapping[str, Any]) -> FlagChanges:
    added, reset = _flags_of_format_2(algorithm, flags) if version < 2 else FlagChanges({}, {})
    if version < 3 and algorithm in (*_RND_AND_FORKS, "curiosity") and flags.get("bonus"):
        added["bonus_sees"] = "next_start"
    if version < 4 and algorithm == "te_ppo":
        added["policy_latent"] = "mean"
    return FlagChanges(added, reset)


def _flags_of_format_2(algorithm: str, flags: Mapping[str, Any]) -> FlagChanges:
    added: dict[str, Any] = dict.fromkeys(("action_scaling", "pixel_scaling"), "original")
    added["atari_frames"] = "raw"
    reset: dict[str, Any] = {}
    if algorithm in _RND_AND_FORKS:
        reset["max_grad_norm"] = 0.0
    if algorithm in _GARAGE:
        added["atari_episodes"] = "lives"
    if algorithm in _POLICY_GRADIENTS:
        added["lone_episode"] = "zeroed"
    match algorithm:
        case "action_balance":
            added["action_balance_coef"] = None
        case "multi_head":
            reset["ext_coeff"] = 2.0
        case "td3":
            reset |= {"policy_weight_decay": 0.0, "qf_weight_decay": 0.0}
            reset |= {"clip_return": math.inf, "clip_pos_returns": False}
        case "actor_critic":
            added |= {"latent_target": "next_row", "encoding_filter": "shared"}
            if flags.get("algo") == "ppo":
                reset |= {"value_loss_coef": 1.0, "max_grad_norm": 0.0}
        case "dqn":
            reset["reward_scale"] = 1.0
        case "ppo2":
            added["matching_head"] = "dropped"
    return FlagChanges(added, reset)


def upgraded_snapshot(version: int, algorithm: str, state: State) -> State:
    """A checkpoint or a snapshot of an earlier version, changed in place."""
    added, reset = flag_changes(version, algorithm, state["settings"])
    state["settings"] = added | state["settings"] | reset
    if version < 2 and "loop" in state:
        state.setdefault("ranks", 1)
        state.setdefault("iterations", 0)  # Runs that lack it end by their steps.
        if "collector" in state["loop"]:
            state["loop"].setdefault("steps_of_others", 0)
            state["loop"]["collector"].setdefault("trackers", [])
        state["logs"] = {
            "progress": {"rows": 0, "step": state.pop("logged_step"), "last": None},
            "episodes": {"rows": len(state["recent_returns"]), "step": 0, "last": None},
        }
    if version < 3:
        _add_episode_starts(state.get("loop"))
    return state


def _add_episode_starts(part: Any) -> None:
    """No Gymnasium task handed over any state of its own."""
    if isinstance(part, dict) and "episode_seeds" in part:
        part.setdefault("start", {})
    elif isinstance(part, dict | list):
        for each in part.values() if isinstance(part, dict) else part:
            _add_episode_starts(each)


def upgraded_record(record: State) -> State:
    """A run.json. Early ones of format 1 left oneDNN to TensorFlow."""
    return {"onednn": ""} | record


def upgraded_description(description: State) -> State:
    """An export's asset. Early ones of format 1 had no choice of agents."""
    return {"agents": None} | description


def upgraded_bonus(version: int, state: State) -> State:
    """What `BonusTrainer.save` wrote. It had no memories or scale, and did not note its options."""
    if version < 3 and "bonus" in state:
        scaling = RewardScaler(0, gamma=0).get_state()
        state["bonus"] |= {
            "options": {},
            "memories": {"episodes": ["dict", []], "life": ["list", []], "parts": []},
            "scaling": {"scaler": scaling},
        }
    return state


def flags_left_to_run(version: int, algorithm: str, trained: Any, script: Any) -> set[str]:
    """Those in which a garage script's settings may differ from those of the run that it opens."""
    stored = trained.fixed_values()
    fixed_at_train = {"seed", "batch_size", "total_timesteps"}
    had_no_effect = flag_changes(version, algorithm, stored).reset.keys()
    # A run keeps the forms that it began with, whatever the defaults have become.
    forms = {*script.original_forms, *script.corrected_defaults(script.by_flag())}
    if script.plays_atari == trained.plays_atari:  # Else the networks are for other frames.
        forms.add("atari_frames")
    flags = fixed_at_train | had_no_effect | (forms - script.given.keys())
    if trained.script_networks:  # Earlier releases described no part of such a run.
        parts = "policy.", "qf.", "encoder.", "inference.", "baseline."
        flags |= {"script_networks", *(flag for flag in stored if flag.startswith(parts))}
    return flags
