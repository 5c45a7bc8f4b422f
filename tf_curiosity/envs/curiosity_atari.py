"""Atari as the large-scale study of curiosity sees it."""

import cv2
import numpy as np
from PIL import Image

from tf_curiosity.envs.atari import FRAME_SHAPE, Atari, Game
from tf_curiosity.envs.environment import Episode, Step
from tf_curiosity.state import State

_FRAME_STACK = 4
_POSITION_ADDRESSES = [3, 42, 43]  # Montezuma's room, x and y
_RED, _GREEN, _BLUE = np.array([0.299, 0.587, 0.114], np.float32)


class CuriosityAtari(Atari):
    """Random no-ops, four frames a step, and a stack of small grey frames, newest last."""

    checkpointed = (*Atari.checkpointed, "noop_draws", "_frames_played")

    def __init__(
        self,
        env_id: str,
        seed: int,
        *,
        max_episode_steps: int = 4500,
        noop_max: int = 30,
        game: Game = None,
    ) -> None:
        super().__init__(env_id, seed, _FRAME_STACK, game)
        self.noop_draws = np.random.default_rng(seed)
        self._max_episode_steps, self._noop_max = max_episode_steps, noop_max
        self._max_frames = 300_000 if "SpaceInvaders" in env_id else 400_000  # the old gym's
        self._has_rooms = "Montezuma" in env_id
        self._shrink = _Shrinker(self._screen.shape)
        self._frames_played = 0
        self._positions: set[tuple[int, ...]] = set()

    def reset(self) -> np.ndarray:
        self._restart()
        for _ in range(self.noop_draws.integers(1, self._noop_max + 1)):
            self._play_frame(0)
            if self._game_over():
                self._restart()
        self._screen = self._emulator.screen()
        return self._stack(*[self._shrink(self._screen)] * _FRAME_STACK)

    def step(self, action: int) -> Step:
        reward = self._play_step(action)
        if self._has_rooms:
            self._positions.add(tuple(self._emulator.ram()[_POSITION_ADDRESSES].tolist()))

        episode = None
        # As in the original, the time limit comes one step late.
        if self._game_over() or self._length > self._max_episode_steps:
            rooms = sorted({room for room, *_ in self._positions})
            episode = Episode(self._total_reward, self._length, rooms, len(self._positions))
        return Step(self._stack(self._shrink(self._screen)), float(reward), episode)

    def _restart(self) -> None:
        self._emulator.reset()
        self._frames_played, self._total_reward, self._length = 0, 0.0, 0
        self._positions.clear()

    def _play_frame(self, action: int) -> int:
        self._frames_played += 1
        return self._emulator.act(action)

    def _game_over(self) -> bool:
        return self._emulator.game_over() or self._frames_played >= self._max_frames

    def get_state(self) -> State:
        return super().get_state() | {"positions": np.array(sorted(self._positions), np.uint8)}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._positions = set(map(tuple, state["positions"].tolist()))


class _Shrinker:
    """Grey, and then Pillow's resize: first the width, row by row, and then the height.

    The result is truncated, so every float32 step must be the original's, in its order. Most rows
    are as in the last screen, and keep their narrow form.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._last_screen = np.zeros(shape, np.uint8)
        self._narrow = np.zeros((shape[0], FRAME_SHAPE[1]), np.float32)

    def __call__(self, screen: np.ndarray) -> np.ndarray:
        changed = (screen != self._last_screen).reshape(len(screen), -1).any(axis=1)
        self._last_screen = screen
        if changed.any():
            red, green, blue = cv2.split(screen[changed])
            grey = red * _RED + green * _GREEN + blue * _BLUE
            self._narrow[changed] = _resize(grey, len(grey))
        return _resize(self._narrow, FRAME_SHAPE[0]).astype(np.uint8)


def _resize(grey: np.ndarray, height: int) -> np.ndarray:
    size = FRAME_SHAPE[1], height
    return np.asarray(Image.fromarray(grey).resize(size, Image.Resampling.BILINEAR))
