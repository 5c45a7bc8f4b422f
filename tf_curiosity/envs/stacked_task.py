"""A Gymnasium task as the PyTorch actor-critics see it."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from tf_curiosity.envs.atari import small_grey
from tf_curiosity.envs.environment import Environment, Step
from tf_curiosity.envs.gymnasium_task import GymnasiumTask
from tf_curiosity.envs.spaces import channels_last, is_picture
from tf_curiosity.errors import UserError
from tf_curiosity.state import Checkpointed


class Stacked(Checkpointed):
    """A frame is the observation, or with a `frame_size` the task's picture, small and grey."""

    checkpointed = "_stack", "_env"

    def __init__(self, env: Environment, num_stack: int, frame_size: int = 0) -> None:
        self._env, self._frame_size, space = env, frame_size, env.observation_space
        self.action_space, self.time_limit = env.action_space, env.time_limit
        self.steps_per_second, self.action_map = env.steps_per_second, env.action_map
        self.render, self.close, self.carries_state = env.render, env.close, env.carries_state
        self.observation_map = None if frame_size else env.observation_map
        if frame_size:
            frame, low, high = np.zeros((frame_size, frame_size, 1), np.uint8), 0, 255
        else:
            frame = self._frame(np.zeros(space.shape, space.dtype))
            bounds = -np.inf, np.inf
            if is_picture(space):
                bounds = min(space.low.min(), 0), max(space.high.max(), 0)
            with np.errstate(over="ignore"):
                low, high = np.array(bounds).astype(frame.dtype)
        self._depth, self._stack = frame.shape[-1], np.tile(np.zeros_like(frame), num_stack)
        self.observation_space: Any = Box(low, high, self._stack.shape, dtype=frame.dtype)

    @property
    def task_observation(self) -> Any:
        return self._env.task_observation

    def reset(self) -> np.ndarray:
        self._stack = np.zeros_like(self._stack)
        return self._observe(self._env.reset())

    def step(self, action: Any) -> Step:
        step = self._env.step(action)
        return step._replace(observation=self._observe(step.observation))

    def _observe(self, observation: np.ndarray) -> np.ndarray:
        older = self._stack[..., self._depth :]
        self._stack = np.concatenate([older, self._frame(observation)], axis=-1)
        return self._stack

    def _frame(self, observation: np.ndarray) -> np.ndarray:
        space = self._env.observation_space
        if self._frame_size:
            if (picture := self._env.render()).ndim != 3:
                raise ValueError("--frame_size needs its `render` to give an RGB picture")
            return small_grey(picture, (self._frame_size, self._frame_size))[..., None]
        if isinstance(space, Discrete):
            return (np.arange(space.n) == observation - space.start).astype(np.float32)
        if not is_picture(space):
            return observation.astype(np.float32).ravel()
        picture = channels_last(observation)
        return picture if picture.dtype == np.uint8 else picture.astype(np.float32)


def stacked_task(
    env_id: str, seed: int, *, num_stack: int, frame_size: int, kwargs: dict[str, Any], **rest: Any
) -> Stacked:
    """The last `num_stack` frames, joined on the last axis, with zeros before an episode's start.

    A frame is the observation as a float32 vector (one-hot if discrete) or with its channels last.
    With a `frame_size` it is the rendered picture, grey, shrunk to that side by area.
    """
    if not frame_size:
        return Stacked(GymnasiumTask(env_id, seed, kwargs=kwargs, **rest), num_stack)
    try:
        task = GymnasiumTask(env_id, seed, kwargs=kwargs | {"render_mode": "rgb_array"}, **rest)
    except UserError as error:
        GymnasiumTask(env_id, seed, kwargs=kwargs, **rest).close()  # It may fail in any case.
        raise UserError(
            f"--env={env_id!r} cannot render with render_mode='rgb_array'; choose one that can, or "
            "a --policy for vectors."
        ) from error
    return Stacked(task, num_stack, frame_size)
