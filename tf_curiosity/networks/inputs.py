"""Raw observations and actions, as networks read them."""

import math
from typing import Any

import numpy as np
import tensorflow as tf
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

from tf_curiosity.envs.spaces import centre_and_radius, is_picture, is_stack_of_pictures


class ObservationFormat:
    """A space's observations as pictures [H, W, C] or as vectors, one-hot if it is discrete."""

    def __init__(self, space: Any) -> None:
        self.space = space
        self.is_one_hot = isinstance(space, Discrete)
        self.is_bytes = isinstance(space, Box) and space.dtype == np.uint8
        shape: tuple[int, ...] = self.space.shape
        if self.is_one_hot:
            shape = (int(self.space.n),)
        elif len(shape) == 2 and self.is_bytes:
            shape = (*shape, 1)
        self._stack_first = is_stack_of_pictures(self.space.shape)
        if self._stack_first:
            shape = (*shape[1:3], shape[0] * math.prod(shape[3:]))
        self.is_picture = is_picture(space)
        self.shape: tuple[int, ...] = shape if self.is_picture else (math.prod(shape),)

    def __str__(self) -> str:
        if self.is_picture:
            return "pictures {} high and {} wide, of depth {}".format(*self.shape)
        return f"{'one-hot ' if self.is_one_hot else ''}vectors of length {self.shape[0]}"

    def blank(self) -> tf.Tensor:
        """A batch of one raw observation, with which Keras can make a model's variables."""
        return tf.zeros((1, *self.space.shape), self.space.dtype)

    def arrange(self, raw: Any) -> Any:
        """[N, *shape], with the values unchanged. What has that shape already is not copied."""
        if self.is_one_hot:
            return tf.one_hot(tf.cast(raw, tf.int64) - self.space.start, self.shape[0])
        if self._stack_first:
            moved = tf.transpose(raw, [0, 2, 3, 1, 4][: 1 + len(self.space.shape)])
            return tf.reshape(moved, (-1, *self.shape))
        return raw if self.space.shape == self.shape else tf.reshape(raw, (-1, *self.shape))

    def newest_frame(self, raw: Any, stacked_frames: bool) -> Any:
        """Arranged. In a stack of frames that is the last channel, and otherwise everything."""
        return self.arrange(raw)[..., -1:] if stacked_frames else self.arrange(raw)

    def within_bounds(self, raw: tf.Tensor) -> tf.Tensor:
        """Arranged, with each bounded element's range mapped to [-1, 1]."""
        if isinstance(self.space, Box):
            raw = _within_bounds(self.space, raw)
        return self.arrange(raw)


def action_size(space: Any) -> int:
    """The width of a policy's last layer."""
    if isinstance(space, MultiDiscrete):
        return int(space.nvec.sum())
    return int(space.n) if isinstance(space, Discrete) else space.shape[0]


def action_dtype(space: Any) -> type:
    return np.int32 if isinstance(space, Discrete | MultiDiscrete) else np.float32


def encode_action(space: Any, action: tf.Tensor) -> tf.Tensor:
    """[N, size]: one-hot, or what the environment executed, with its bounds mapped to ±1."""
    if isinstance(space, Discrete):
        return tf.one_hot(action, action_size(space))
    if isinstance(space, MultiDiscrete):
        return tf.concat(
            list(map(tf.one_hot, tf.unstack(action, axis=-1), space.nvec.tolist())), -1
        )
    if isinstance(space, MultiBinary):
        return tf.cast(action, tf.float32)
    return _within_bounds(space, clip_action(space, action))


def clip_action(space: Box, action: tf.Tensor) -> tf.Tensor:
    return tf.clip_by_value(action, space.low.astype(np.float32), space.high.astype(np.float32))


def _within_bounds(space: Box, values: tf.Tensor) -> tf.Tensor:
    centre, radius = centre_and_radius(space)
    return (tf.cast(values, tf.float32) - centre) / radius
