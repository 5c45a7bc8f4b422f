"""The noisy TV: novelty that a forward model can never learn away."""

from typing import Any

import gymnasium
import numpy as np

TIME_LIMIT = 50

_CELLS, _CELL_WIDTH, _SIDE = 8, 2, 16
_PICTURES = np.random.RandomState(0).randint(256, size=(4, _SIDE - _CELL_WIDTH, _SIDE))
_ZOOM = 16


class NoisyTv(gymnasium.Env[np.ndarray, np.int64]):
    """A corridor, with a TV in its first cell and a reward in its last.

    Action 0 walks left and 1 right. The top rows of a 16 x 16 grey picture show the agent's cell.
    In the first cell the other rows show one of four pictures, drawn anew at every step.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        self.observation_space = gymnasium.spaces.Box(0, 255, (_SIDE, _SIDE, 1), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(2)
        self.render_mode = render_mode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        return self._move_to(1), {}

    def step(self, action: np.int64) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        view = self._move_to(max(self._cell + (1 if action else -1), 0))
        arrived = self._cell == _CELLS - 1
        return view, float(arrived), arrived, False, {"watching": self._cell == 0}

    def render(self) -> Any:
        return np.kron(self._view, np.ones((_ZOOM, _ZOOM, 3), np.uint8))

    def _move_to(self, cell: int) -> np.ndarray:
        self._cell = cell
        self._view = np.zeros((_SIDE, _SIDE, 1), np.uint8)
        self._view[:_CELL_WIDTH, cell * _CELL_WIDTH : (cell + 1) * _CELL_WIDTH] = 255
        if cell == 0:
            self._view[_CELL_WIDTH:, :, 0] = self.np_random.choice(_PICTURES)
        return self._view
