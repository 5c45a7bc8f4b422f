"""An environment as plain data, for worker processes and exports."""

import contextlib
import dataclasses
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from tf_curiosity.envs.curiosity_atari import CuriosityAtari
from tf_curiosity.envs.environment import Environment
from tf_curiosity.envs.faults import environment_faults
from tf_curiosity.envs.garage_atari import LONGEST_GAME, GarageAtari
from tf_curiosity.envs.gymnasium_task import GymnasiumTask
from tf_curiosity.envs.life_atari import DeepMindAtari
from tf_curiosity.envs.multi_task import MultiTask
from tf_curiosity.envs.rnd_atari import LocatingAtari, RndAtari
from tf_curiosity.envs.spaces import random_actions
from tf_curiosity.envs.stacked_task import stacked_task
from tf_curiosity.envs.wrappers import Wrappers
from tf_curiosity.errors import RunError, UserError

GYMNASIUM, MULTI_TASK, STACKED_TASK = "gymnasium", "multi_task", "stacked_task"
GARAGE_ATARI = "garage_atari"
_GYMNASIUMS_RESULTS = (
    "its `reset` must give an observation and a dict, and its `step` Gymnasium's five values"
)

# Exports store these names, so they never change. A name selects code only from this table.
PIPELINES: dict[str, Callable[..., Environment]] = {
    "rnd_atari": RndAtari,
    "locating_atari": LocatingAtari,
    "curiosity_atari": CuriosityAtari,
    GARAGE_ATARI: GarageAtari,
    "deepmind_atari": DeepMindAtari,
    STACKED_TASK: stacked_task,
    GYMNASIUM: GymnasiumTask,
    MULTI_TASK: MultiTask,
}


@dataclasses.dataclass(frozen=True)
class EnvironmentSpec:
    env_id: str
    pipeline: str
    options: dict[str, Any]

    @property
    def is_gymnasium(self) -> bool:
        return self.pipeline in (GYMNASIUM, MULTI_TASK, STACKED_TASK)

    @property
    def wrappers(self) -> Wrappers:
        return self.options.get("wrappers", [])

    @property
    def named_code(self) -> list[str]:
        return [self.env_id, *(name for name, _ in self.wrappers)]

    def make(self, seed: int) -> Environment:
        return PIPELINES[self.pipeline](self.env_id, seed, **self.options)

    def spaces(self) -> Environment:
        """A closed copy, to read its spaces from. Also shows that it can be made."""
        with contextlib.closing(self.make(seed=0)) as env:
            return env

    def try_out(self) -> None:
        """Refuse an environment that fails at its first step."""
        with contextlib.closing(self.make(seed=0)) as env:
            (action,) = random_actions(env.action_space, np.random.default_rng(0), 1).tolist()
            try:
                with environment_faults():
                    env.reset()
                    env.step(action)
            except RunError as error:
                fix = _GYMNASIUMS_RESULTS if "unpack" in str(error) else "mend the environment"
                raise UserError(f"with --env={self.env_id!r}, {error}; {fix}.") from error

    def reward_in_training(self, reward: float) -> float:
        """What a policy that reads rewards was shown. On Atari, RND's pipelines clip it."""
        return (
            self.options["reward_scale"] * reward if self.is_gymnasium else float(np.sign(reward))
        )

    def with_options(self, **options: Any) -> Self:
        return dataclasses.replace(self, options=self.options | options)

    def for_play(self) -> Self:
        """As an export plays it: with the task's own actions, and in whole games."""
        options = {name: value for name, value in self.options.items() if name != "action_map"}
        if self.pipeline == GARAGE_ATARI:
            options |= {"whole_games": True, "max_episode_steps": LONGEST_GAME}
        return dataclasses.replace(self, options=options)

    def for_filming(self) -> Self:
        if not self.is_gymnasium:
            return self
        return self.with_options(kwargs=self.options["kwargs"] | {"render_mode": "rgb_array"})
