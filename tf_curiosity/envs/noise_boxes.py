"""The bottleneck's distractor: boxes of noise on Atari's frames."""

import numpy as np

from tf_curiosity.envs.atari import FRAME_SHAPE
from tf_curiosity.envs.vector import SteppedEnvs, VectorStep
from tf_curiosity.state import Checkpointed

_SIDE = 12  # pixels of a box
_ACROSS = FRAME_SHAPE[0] // _SIDE
_FEWEST, _MOST = 10, 39  # boxes on a frame
_DEVIATION = 0.3 * 255


def draw_cells(rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(_ACROSS**2)[: rng.integers(_FEWEST, _MOST + 1)]


def draw_boxes(rng: np.random.Generator, cells: np.ndarray) -> np.ndarray:
    """A frame of bytes to add. As in the original, the sum wraps around and does not saturate."""
    boxes = np.zeros((_ACROSS**2, _SIDE, _SIDE), np.uint8)
    noise = _DEVIATION * rng.standard_normal((len(cells), _SIDE, _SIDE), np.float32).astype(float)
    boxes[cells] = noise.astype(np.int64) % 256
    return boxes.reshape(_ACROSS, _ACROSS, _SIDE, _SIDE).swapaxes(1, 2).reshape(FRAME_SHAPE)


class NoiseBoxes(Checkpointed):
    """Corrupts each new frame with a `probability`. It stays so while it is in the stack."""

    checkpointed = "_noise", "_envs"

    def __init__(self, envs: SteppedEnvs, probability: float, rng: np.random.Generator) -> None:
        self._envs, self._probability, self._rng = envs, probability, rng
        self.observation_space, self.action_space = envs.observation_space, envs.action_space
        self.num_envs = envs.num_envs
        depth = envs.observation_space.shape[-1]
        self._noise = np.zeros((self.num_envs, depth, *FRAME_SHAPE), np.uint8)
        self._hit, self._cells = np.zeros(self.num_envs, bool), np.zeros(0, int)

    def reset(self) -> np.ndarray:
        self._noise[...] = 0
        return self._envs.reset()

    def begin_step(self, rows: slice, actions: np.ndarray) -> None:
        self._envs.begin_step(rows, actions)

    def finish_step(self, rows: slice) -> VectorStep:
        step, noise = self._envs.finish_step(rows), self._noise[rows]
        if not rows.start:  # All environments that a step hits share its cells.
            self._hit = self._rng.random(self.num_envs, np.float32) < self._probability
            if self._hit.any():
                self._cells = draw_cells(self._rng)
        noise[:, :-1] = noise[:, 1:]
        noise[:, -1] = noise[step.dones] = 0
        for env in np.flatnonzero(self._hit[rows]):
            noise[env, -1] = draw_boxes(self._rng, self._cells)
        for env, channel in np.argwhere(noise.any(axis=(2, 3))):
            step.observations[env, ..., channel] += noise[env, channel]
        return step
