"""Atari as RND sees it: no random no-ops, no FIRE on reset, and a lost life ends nothing."""

import collections
import hashlib

import cv2
import gymnasium
import numpy as np

from tf_curiosity.envs.emulator import Emulator
from tf_curiosity.envs.environment import Episode, Step
from tf_curiosity.state import State

FRAME_SHAPE = (84, 84)
_FRAME_SKIP = 4
_ROOM_ADDRESSES = {"Montezuma": 3, "Pitfall": 1}


class RndAtari:
    """Sticky actions, four frames a step, and a stack of small grey frames, newest last."""

    steps_per_second: float = Emulator.FRAMES_PER_SECOND / _FRAME_SKIP

    def __init__(
        self,
        env_id: str,
        seed: int,
        *,
        max_episode_steps: int = 4500,
        frame_stack: int = 4,
        sticky_probability: float = 0.25,
        clip_rewards: bool = True,
    ) -> None:
        self._emulator = Emulator(env_id, seed)
        self._max_episode_steps = max_episode_steps
        self._sticky_probability = sticky_probability
        self._clip_rewards = clip_rewards
        self._room_address = next((a for g, a in _ROOM_ADDRESSES.items() if g in env_id), None)
        self.observation_space: gymnasium.spaces.Box = gymnasium.spaces.Box(
            0, 255, (*FRAME_SHAPE, frame_stack), np.uint8
        )
        self.action_space: gymnasium.spaces.Discrete = gymnasium.spaces.Discrete(
            self._emulator.num_actions
        )

        self._sticky_draws = legacy_gym_generator(seed)
        self._frames: collections.deque[np.ndarray] = collections.deque(
            np.zeros((frame_stack, *FRAME_SHAPE), np.uint8), maxlen=frame_stack
        )
        self._screen = self._emulator.screen()
        self._executed_action = 0
        self._total_reward = 0.0
        self._length = 0
        self._rooms: set[int] = set()

    def reset(self) -> np.ndarray:
        # As in the original, only an episode's end empties the rooms: those of an unfinished
        # warm-up episode count in the first episode of training.
        self._emulator.reset()
        self._executed_action, self._total_reward, self._length = 0, 0.0, 0
        self._frames.extend([np.zeros(FRAME_SHAPE, np.uint8)] * len(self._frames))
        self._screen = self._emulator.screen()
        return self._observe()

    def step(self, action: int) -> Step:
        reward = self._play(action)
        self._total_reward += reward
        self._length += 1
        self._rooms.add(self.room())

        episode = None
        if self._emulator.game_over() or self._length >= self._max_episode_steps:
            episode = Episode(self._total_reward, self._length, sorted(self._rooms))
            self._rooms.clear()
        if self._clip_rewards:
            reward = (reward > 0) - (reward < 0)
        return Step(self._observe(), float(reward), episode)

    def room(self) -> int:
        """The room that the player is in; 0 in a game without rooms."""
        return 0 if self._room_address is None else int(self._emulator.ram()[self._room_address])

    def render(self) -> np.ndarray:
        return self._screen

    def _play(self, action: int) -> int:
        """Play a step's frames. The screen becomes the maximum of the last two, against flicker."""
        reward, screens = 0, []
        for frame in range(_FRAME_SKIP):
            if self._sticky_draws.random_sample() >= self._sticky_probability:
                self._executed_action = action
            reward += self._emulator.act(self._executed_action)
            game_over = self._emulator.game_over()
            if game_over or frame >= _FRAME_SKIP - 2:
                screens.append(self._emulator.screen())
            if game_over:
                break
        self._screen = np.maximum(screens[0], screens[-1])
        return reward

    def _observe(self) -> np.ndarray:
        grey = cv2.cvtColor(self._screen, cv2.COLOR_RGB2GRAY)
        self._frames.append(cv2.resize(grey, FRAME_SHAPE, interpolation=cv2.INTER_AREA))
        return cv2.merge(list(self._frames)).reshape(self.observation_space.shape)

    def get_state(self) -> State:
        return {
            "emulator": self._emulator.get_state(),
            "sticky_draws": self._sticky_draws.get_state(legacy=False),
            "frames": np.stack(self._frames),
            "executed_action": self._executed_action,
            "total_reward": self._total_reward,
            "length": self._length,
            "rooms": sorted(self._rooms),
        }

    def set_state(self, state: State) -> None:
        self._emulator.set_state(state["emulator"])
        self._sticky_draws.set_state(state["sticky_draws"])
        self._frames.extend(state["frames"])
        self._executed_action = state["executed_action"]
        self._total_reward = state["total_reward"]
        self._length = state["length"]
        self._rooms = set(state["rooms"])


def legacy_gym_generator(seed: int) -> np.random.RandomState:
    """The generator that the gym of 2018 made from a seed."""
    digest = hashlib.sha512(str(seed).encode()).digest()
    return np.random.RandomState(np.frombuffer(digest[:8], "<u4"))
