"""An agent's environment with Gymnasium's interface, for a user's own loop."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from tf_curiosity.envs.atari import Atari
from tf_curiosity.envs.environment import as_exported
from tf_curiosity.envs.minigrid_tasks import is_minigrid, with_true_bounds
from tf_curiosity.envs.multi_task import MultiTask
from tf_curiosity.envs.spec import GYMNASIUM, EnvironmentSpec
from tf_curiosity.envs.wrappers import Env, import_modules, layers_of, make_task
from tf_curiosity.process.objects import lending


def as_gymnasium(spec: EnvironmentSpec, render_mode: str | None, lent: Mapping[str, Any]) -> Env:
    """A plain task is given as Gymnasium makes it, and so keeps its attributes and its info."""
    if spec.pipeline != GYMNASIUM:
        return Pipeline(spec, render_mode, lent)
    import_modules(spec.env_id, spec.wrappers)
    kwargs = spec.options["kwargs"] | ({"render_mode": render_mode} if render_mode else {})
    task = make_task(spec.env_id, kwargs, spec.wrappers)
    env: Env = gymnasium.wrappers.TimeLimit(task, spec.options["max_episode_steps"])
    if is_minigrid(env.unwrapped):
        env.observation_space = with_true_bounds(env.observation_space, layers_of(env))
    return env


class Pipeline(gymnasium.Env[Any, Any]):
    """Its rewards are neither clipped nor scaled, and on Atari an episode is a whole game."""

    def __init__(
        self, spec: EnvironmentSpec, render_mode: str | None, lent: Mapping[str, Any]
    ) -> None:
        self._lent = lent
        self._spec = spec.with_options(reward_scale=1.0) if spec.is_gymnasium else spec
        self._spec = self._spec.for_filming() if render_mode else self._spec
        self._env, self._is_between_episodes, self._score = self._spec.make(0), False, 0.0
        entries = self._env.observation_map
        self.observation_space = entries.task_space if entries else self._env.observation_space
        self.action_space, self.render_mode = self._env.action_space, render_mode
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": self._env.steps_per_second}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        # A pipeline is seeded as it is made, and may go on with an unfinished game.
        if seed is not None or not self._is_between_episodes:
            self._env.close()
            with lending(self._lent):
                self._env = self._spec.make(int(self.np_random.integers(2**31)))
        self._is_between_episodes, self._score = False, 0.0
        observation = as_exported(self._env, self._env.reset())
        return observation, {"task": self._env.label} if isinstance(self._env, MultiTask) else {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self._env.step(np.asarray(action).tolist())
        observation = as_exported(self._env, step.observation)
        reward, terminated = step.reward, step.terminal
        self._is_between_episodes = ended = step.episode is not None
        if isinstance(self._env, Atari):
            before, (self._score, terminated) = self._score, self._env.standing()
            reward = self._score - before
            if step.terminal and not ended:  # A lost life
                observation = self._env.reset()
        return observation, reward, ended and terminated, ended and not terminated, {}

    def render(self) -> Any:
        return self._env.render() if self.render_mode else None

    def close(self) -> None:
        self._env.close()
