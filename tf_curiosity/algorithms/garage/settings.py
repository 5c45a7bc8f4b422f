"""The settings that all of garage's algorithms share, under its names and defaults."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box

from tf_curiosity.config.settings import setting
from tf_curiosity.config.training import MAX_STEPS, TrainSettings
from tf_curiosity.envs.multi_task import MAX_TASKS
from tf_curiosity.envs.normalize import NORMALIZE_FLAGS, Normalization
from tf_curiosity.envs.spaces import Spaces, is_picture, summarise
from tf_curiosity.envs.spec import GARAGE_ATARI, MULTI_TASK, EnvironmentSpec
from tf_curiosity.errors import UserError

MAX_UNITS = 8192
NONLINEARITIES = ("relu", "tanh", "elu", "leaky_relu", "sigmoid", "softplus", "linear")
EPOCHS_HELP = "Epochs to train for."
TASKS_HELP = 'A JSON list with an object of arguments for each task. Its "env" may name another id.'
_TASKS_EXAMPLE = """'[{"goal": [0, 3]}, {"goal": [3, 0]}]'"""


@dataclasses.dataclass(frozen=True, kw_only=True)
class GarageSettings(TrainSettings):
    aliases: ClassVar[Mapping[str, str]] = {
        "max_episode_length": "max_episode_steps",
        "log_dir": "logdir",
    }
    retired: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("sampler", "n_workers", "worker_class"), "--n_envs sets the sampling."),
        "name": "leave it out.",
    }
    free_to_change = TrainSettings.free_to_change | {"n_epochs"}
    original = "garage"
    original_forms: ClassVar[Mapping[str, object]] = {
        **TrainSettings.original_forms,
        "atari_episodes": "lives",
    }
    rivals = "n_epochs", "num_timesteps"

    n_epochs: int = setting(500, EPOCHS_HELP, low=1, high=10**9)
    num_timesteps: int = setting(
        0, "If not 0, train for the epochs that reach this many agent steps.", low=0, high=MAX_STEPS
    )
    n_envs: int = setting(8, "Environments played side by side.", low=1, high=4096)
    discount: float = setting(0.99, "The discount.", low=0, high=1)

    atari_episodes: str = setting(
        "games",
        "What episode_return and episodes.csv count on Atari: whole games, or garage's episodes, "
        "which a lost life or the time limit ends.",
        choices=("games", "lives"),
    )

    # normalize
    normalize: bool = setting(False, "Wrap the task in garage's `normalize`, which scales actions.")
    expected_action_scale: float = setting(1.0, "Actions within ± this span the bounds.", low=1e-9)
    normalize_obs: bool = setting(False, "Standardise observations by moving statistics.")
    normalize_reward: bool = setting(False, "Divide rewards by their moving deviation.")
    obs_alpha: float = setting(0.001, "An observation's weight in those.", low=1e-12, high=1)
    reward_alpha: float = setting(0.001, "A reward's weight in that.", low=1e-12, high=1)
    scale_reward: float = setting(1.0, "Multiplies rewards after that.")

    # MultiEnvWrapper
    tasks: str = setting("", TASKS_HELP)
    sample_strategy: str = setting(
        "uniform_random", "How each episode picks one.", choices=("uniform_random", "round_robin")
    )
    mode: str = setting(
        "add-onehot", "Whether observations show the task.", choices=("add-onehot", "vanilla")
    )

    script_networks: bool = setting(False, "Set by a script whose networks no flags can describe.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.normalize and (stray := self.changed(*NORMALIZE_FLAGS)):
            raise UserError(f"--{stray[0]} is an option of garage's `normalize`; add --normalize.")
        if not self.task_list() and (stray := self.changed("sample_strategy", "mode")):
            raise UserError(f"--{stray[0]} needs several tasks; add --tasks={_TASKS_EXAMPLE}.")
        if self.tasks and self.plays_atari:
            raise UserError(
                f"--tasks needs a Gymnasium task; choose another --env than {self.env}."
            )

    def require_described_networks(self) -> None:
        if self.script_networks:
            raise UserError(
                "this run's networks came from a script (--script_networks); build them there "
                "again, and call its Trainer's `train`, `resume` or `export`."
            )

    def task_list(self) -> list[dict[str, Any]]:
        if not self.tasks:
            return []
        try:
            tasks = json.loads(self.tasks)
            if 0 < len(tasks) <= MAX_TASKS and all(isinstance(task, dict) for task in tasks):
                return tasks
        except (ValueError, TypeError, RecursionError):
            pass
        raise UserError(
            f"--tasks={self.tasks[:100]!r} is no JSON list of 1 to {MAX_TASKS} objects; write it "
            f"like {_TASKS_EXAMPLE}."
        )

    def action_options(self) -> dict[str, Any]:
        if self.normalize and self.action_scaling == "auto":
            return {"scaled": "all", "reach": self.expected_action_scale}
        return super().action_options()

    def normalization(self, spaces: Spaces) -> Normalization:
        maps_actions = self.normalize and self.action_scaling == "original"  # Else the task does.
        return Normalization(
            self.expected_action_scale if maps_actions else None,
            self.obs_alpha if self.normalize_obs else None,
            self.reward_alpha if self.normalize_reward else None,
            self.scale_reward,
            self._pixel_gain(spaces.observation_space),
        )

    def _pixel_gain(self, space: Any) -> float:
        """Bytes stay bytes, so their gain is a whole number."""
        if self.script_networks or self.normalize_obs or not is_picture(space):
            return 1
        gain = self.original_pixel_range(space) / self.pixel_range(space)
        if space.dtype == np.uint8:
            return int(gain)
        return gain if space.dtype.kind == "f" else 1

    def atari_pipeline(self) -> tuple[str, dict[str, Any]]:
        return GARAGE_ATARI, {"whole_games": self.atari_episodes == "games"}

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = super().idle_flags(spaces)
        if self.num_timesteps:
            idle["n_epochs"] = "beside --num_timesteps"
        if not self.normalize_obs:
            idle["obs_alpha"] = "without --normalize_obs"
        if not self.normalize_reward:
            idle["reward_alpha"] = "without --normalize_reward"
        if not isinstance(spaces.action_space, Box):
            idle["expected_action_scale"] = "on discrete actions"
        if not self.plays_atari:
            idle["atari_episodes"] = "outside Atari"
        if self.script_networks or self.normalize_obs:
            idle["pixel_scaling"] = "on a script's networks, or with --normalize_obs"
        return idle

    def environment(self) -> EnvironmentSpec:
        spec = super().environment()
        if not self.tasks:
            return spec
        options = {"tasks": self.task_list(), "strategy": self.sample_strategy, "mode": self.mode}
        return EnvironmentSpec(self.env, MULTI_TASK, spec.options | options)

    def check_fit(self, spaces: Spaces, available_bytes: int) -> None:
        spec = self.environment()
        for number, task in enumerate(self.task_list()):
            try:
                spec.with_options(tasks=[task]).try_out()
            except UserError as error:
                raise UserError(f"in task {number} of --tasks, {error}") from error
        if self.normalize_obs and spaces.observation_space.dtype.kind != "f":
            raise UserError(
                f"--normalize_obs needs observations of floats, but --env={self.env!r} has "
                f"{summarise(spaces)['observations']}; leave it out."
            )


def options_of(group: Any, *names: str) -> dict[str, Any]:
    """Those, or else all, of a group's settings that are set, as a constructor's keywords."""
    names = names or tuple(field.name for field in dataclasses.fields(group))
    return {name: getattr(group, name) for name in names if getattr(group, name) is not None}
