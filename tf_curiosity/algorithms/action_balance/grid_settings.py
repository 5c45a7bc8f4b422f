"""The grid world's settings, under the names and defaults of `run_no_learner.py`."""

import dataclasses
from collections.abc import Mapping
from typing import ClassVar

from tf_curiosity.config.settings import Settings, setting
from tf_curiosity.errors import UserError

Cell = tuple[int, int]  # x and y

_GOALS = {"0": (0, 20), "1": (20, 0), "2": (10, 20), "3": (16, 16), "4": (20, 10)}
_LIMIT = 1e6  # keeps the logits finite


@dataclasses.dataclass(frozen=True, kw_only=True)
class GridSettings(Settings):
    aliases: ClassVar[Mapping[str, str]] = {
        "acc": "action_count_coef",
        "src": "state_reward_coef",
        "gcc": "global_count_coef",
        "qc": "q_coef",
        "msf": "make_sample_freq",
        "pf": "pi_func",
        "ep": "exploration_prob",
        "sn": "save_name",
        "output": "save_name",
    }

    action_count_coef: float = setting(
        1.0, "The weight of action balance in the logits.", low=-_LIMIT, high=_LIMIT
    )
    state_reward_coef: float = setting(
        0.1, "The weight of the bonus for a seldom seen cell.", low=-_LIMIT, high=_LIMIT
    )
    global_count_coef: float = setting(
        0.0, "The weight of 1.02 to the minus an action's count.", low=-_LIMIT, high=_LIMIT
    )
    q_coef: float = setting(0.0, "The weight of an action's mean reward.", low=-_LIMIT, high=_LIMIT)
    make_sample_freq: int = setting(8, "Steps between updates of the tables.", low=1)
    pi_func: str = setting(
        "buffer", "Act on the tables, or at random.", choices=("buffer", "random")
    )
    exploration_prob: float = setting(0.0, "The share of random actions.", low=0, high=1)
    stochastic: bool = setting(True, "Sample actions, or take the most likely one.")

    total_times: int = setting(1000, "The most episodes of a run.", low=1, high=50_000)
    run_times: int = setting(100, "Runs for each goal.", low=1, high=10**6)
    seed: int = setting(666, "Seeds each goal's runs.", low=0, high=2**32 - 1)
    ends: str = setting("none", "The goals: none, all, or numbers from 0 to 4, as in --ends='0 3'.")
    log_run_index: int | None = setting(
        None, "Also write this run's own coverage and board; -1 for every run.", low=-1
    )
    save_name: str = setting("", "A new or empty folder. Without it, one in logs/.")

    # Accepted so that old command lines run
    env: str = setting("", "No effect, as in the original.")
    test: bool = setting(False, "No effect, as in the original.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.goals()
        if (self.log_run_index or 0) >= self.run_times:
            raise UserError(
                f"--log_run_index={self.log_run_index} is no run; give one from 0 to "
                f"{self.run_times - 1}, or -1 for all."
            )

    def goals(self) -> dict[str, Cell | None]:
        match self.ends.lower().replace(",", " ").split():
            case [] | ["none"]:
                return {"none": None}
            case ["all"]:
                return dict(_GOALS)
            case numbers if set(numbers) <= set(_GOALS):
                return {number: _GOALS[number] for number in numbers}
        raise UserError(
            f"--ends={self.ends!r} is not valid; give none, all, or numbers from 0 to 4."
        )
