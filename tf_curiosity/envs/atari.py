"""What the Atari pipelines share."""

import collections
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from gymnasium.spaces import Box, Discrete

from tf_curiosity.envs.action_map import ActionMap
from tf_curiosity.envs.emulator import Emulator
from tf_curiosity.envs.observation_map import ObservationMap
from tf_curiosity.envs.spaces import FrameStack
from tf_curiosity.state import Checkpointed, State

FRAME_SHAPE = (84, 84)
_FRAME_SKIP = 4
Game = Mapping[str, Any] | None  # the emulator's options


class Atari(Checkpointed):
    """Four frames a step, seen as a stack of small grey frames. A pipeline adds the rest."""

    steps_per_second: float = Emulator.FRAMES_PER_SECOND / _FRAME_SKIP
    time_limit, carries_state = 0, False
    observation_map: ObservationMap | None = None
    task_observation: Any = None
    checkpointed: tuple[str, ...] = "_emulator", "_total_reward", "_length"

    def __init__(self, env_id: str, seed: int, frame_stack: int, game: Game = None) -> None:
        self._emulator = Emulator(env_id, seed, game)
        self.observation_space: Box = FrameStack(0, 255, (*FRAME_SHAPE, frame_stack), np.uint8)
        self.action_space: Discrete = Discrete(self._emulator.num_actions)
        self.action_map = ActionMap(self.action_space)
        self._frames: collections.deque[np.ndarray] = collections.deque(
            np.zeros((frame_stack, *FRAME_SHAPE), np.uint8), maxlen=frame_stack
        )
        self._screen = self._emulator.screen()
        self._total_reward = 0.0
        self._length = 0

    def render(self) -> np.ndarray:
        return self._screen

    def close(self) -> None:
        pass

    def standing(self) -> tuple[float, bool]:
        """The episode's unclipped score so far, and whether the game is over."""
        return self._total_reward, self._game_over()

    def _play_frame(self, action: int) -> int:
        return self._emulator.act(action)

    def _game_over(self) -> bool:
        return self._emulator.game_over()

    def _play_step(self, action: int) -> int:
        """The screen becomes the maximum of the step's last two frames, against flicker."""
        reward, screens = 0, []
        for frame in range(_FRAME_SKIP):
            reward += self._play_frame(action)
            game_over = self._game_over()
            if game_over or frame >= _FRAME_SKIP - 2:
                screens.append(self._emulator.screen())
            if game_over:
                break
        self._screen = np.maximum(screens[0], screens[-1])
        self._total_reward += reward
        self._length += 1
        return reward

    def _stack(self, *newest: np.ndarray) -> np.ndarray:
        self._frames.extend(newest)
        return cv2.merge(list(self._frames)).reshape(self.observation_space.shape)

    def get_state(self) -> State:
        return super().get_state() | {"frames": np.stack(self._frames)}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._frames.extend(state["frames"])


def small_grey(screen: np.ndarray, shape: tuple[int, int] = FRAME_SHAPE) -> np.ndarray:
    grey = cv2.cvtColor(screen, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, shape, interpolation=cv2.INTER_AREA)
