"""garage's `MultiEnvWrapper`: each episode plays one of several tasks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from tf_curiosity.envs.environment import Step
from tf_curiosity.envs.gymnasium_task import GymnasiumTask
from tf_curiosity.envs.spaces import summarise
from tf_curiosity.errors import UserError
from tf_curiosity.state import Checkpointed

MAX_TASKS = 256


class TaskOrder(Checkpointed):
    """Copies that share one pick their tasks as a single environment would."""

    checkpointed = "_latest", "_rng"

    def __init__(self, count: int, strategy: str, rng: np.random.Generator) -> None:
        self._count, self._in_turn, self._rng = count, strategy == "round_robin", rng
        self._latest = -1

    def advance(self) -> tuple[int, int]:
        """The previous episode's task, which is 0 at first, and the next one's."""
        previous = self._latest
        following = previous + 1 if self._in_turn else self._rng.integers(self._count)
        self._latest = int(following) % self._count
        return max(previous, 0), self._latest


class MultiTask(Checkpointed):
    """The observations of the episode's task, in the mode add-onehot followed by its one-hot."""

    checkpointed = "_task", "order", "_environments"

    def __init__(
        self,
        env_id: str,
        seed: int,
        *,
        kwargs: dict[str, Any],
        tasks: Sequence[dict[str, Any]],
        strategy: str,
        mode: str,
        task_label: str = "own",
        **options: Any,
    ) -> None:
        rng = np.random.default_rng(seed)
        self._environments = [_make(env_id, rng, kwargs | task, options) for task in tasks]
        self.order = TaskOrder(len(tasks), strategy, rng)
        self.label = 0  # the task that the agent is told of
        self._task, self._label_lags = 0, task_label == "previous"

        first = self._environments[0]
        self.observation_space, self.action_space = first.observation_space, first.action_space
        self.steps_per_second, self.action_map = first.steps_per_second, first.action_map
        self.carries_state = any(env.carries_state for env in self._environments)
        limits = [env.time_limit for env in self._environments]
        self.time_limit = max(limits) if all(limits) else 0
        for number, env in enumerate(self._environments):
            if (
                summarise(env) != summarise(first)
                or env.action_map.task_space != first.action_map.task_space
            ):
                raise UserError(f"--tasks: task {number} has other spaces than 0; make them equal.")

        self._one_hots, self.observation_map = None, first.observation_map
        if mode == "add-onehot":
            self.observation_map = None
            self.observation_space = _widened(first.observation_space, len(tasks))
            self._one_hots = np.eye(len(tasks), dtype=first.observation_space.dtype)

    @property
    def task_observation(self) -> Any:
        return self._environments[self._task].task_observation

    def reset(self) -> np.ndarray:
        previous, self._task = self.order.advance()
        self.label = previous if self._label_lags else self._task
        return self._observe(self._environments[self._task].reset())

    def step(self, action: Any) -> Step:
        step = self._environments[self._task].step(action)
        return step._replace(observation=self._observe(step.observation))

    def _observe(self, observation: np.ndarray) -> np.ndarray:
        if self._one_hots is None:
            return observation
        return np.concatenate([observation, self._one_hots[self._task]])

    def render(self) -> np.ndarray:
        return self._environments[self._task].render()

    def close(self) -> None:
        for env in self._environments:
            env.close()


def _make(
    env_id: str, rng: np.random.Generator, kwargs: dict[str, Any], options: dict[str, Any]
) -> GymnasiumTask:
    task_id = str(kwargs.pop("env", env_id))
    module, colon, _ = env_id.rpartition(":")
    if task_id != env_id and ":" in task_id:  # An export holds the tasks, and may not import code.
        raise UserError(f"--tasks names the module of {task_id!r}; name it in --env alone.")
    task_id = task_id if ":" in task_id else module + colon + task_id
    try:
        return GymnasiumTask(task_id, int(rng.integers(2**31)), kwargs=kwargs, **options)
    except UserError as error:
        raise UserError(f"for one of --tasks, {error}") from error


def _widened(space: Any, count: int) -> Box:
    if not isinstance(space, Box) or len(space.shape) != 1:
        raise UserError("--mode=add-onehot needs observations that are vectors; give vanilla.")
    low = np.pad(space.low, (0, count), constant_values=0)
    return Box(low, np.pad(space.high, (0, count), constant_values=1), dtype=space.dtype.type)
