"""Atari as RND sees it."""

import hashlib

import numpy as np

from tf_curiosity.envs.atari import FRAME_SHAPE, Atari, Game, small_grey
from tf_curiosity.envs.environment import Episode, Step
from tf_curiosity.state import State

_ROOM_ADDRESSES = {"Montezuma": 3, "Pitfall": 1}
_XY_ADDRESSES, _XY_OFFSET = [42, 43], 20
_FIRST_ROOM, _LAST_ROOM = 1, 15  # of a level of Montezuma's Revenge


class RndAtari(Atari):
    """Sticky actions, four frames a step, and a stack of small grey frames, newest last."""

    checkpointed: tuple[str, ...] = (*Atari.checkpointed, "_executed_action")

    def __init__(
        self,
        env_id: str,
        seed: int,
        *,
        max_episode_steps: int = 4500,
        frame_stack: int = 4,
        sticky_probability: float = 0.25,
        clip_rewards: bool = True,
        game: Game = None,
    ) -> None:
        super().__init__(env_id, seed, frame_stack, game)
        self._max_episode_steps = max_episode_steps
        # An id that states its own stickiness gets that alone.
        self._sticky_probability = sticky_probability if self._emulator.stickiness is None else 0
        self._clip_rewards = clip_rewards
        self._room_address = room_address(env_id)
        self._sticky_draws = legacy_gym_generator(seed)
        self._executed_action = 0
        self._rooms: set[int] = set()

    def reset(self) -> np.ndarray:
        # As in the original, only an episode's end empties the rooms: those of an unfinished
        # warm-up episode count in the first episode of training.
        self._emulator.reset()
        self._executed_action, self._total_reward, self._length = 0, 0.0, 0
        self._screen = self._emulator.screen()
        blanks = [np.zeros(FRAME_SHAPE, np.uint8)] * len(self._frames)
        return self._stack(*blanks, small_grey(self._screen))

    def step(self, action: int) -> Step:
        reward = self._play_step(action)
        self._rooms.add(self.room())

        episode = None
        if self._game_over() or self._length >= self._max_episode_steps:
            episode = Episode(self._total_reward, self._length, sorted(self._rooms))
            self._rooms.clear()
        if self._clip_rewards:
            reward = (reward > 0) - (reward < 0)
        return Step(self._stack(small_grey(self._screen)), float(reward), episode)

    def room(self) -> int:
        """The room that the player is in; 0 in a game without rooms."""
        return 0 if self._room_address is None else int(self._emulator.ram()[self._room_address])

    def _play_frame(self, action: int) -> int:
        if self._sticky_draws.random_sample() >= self._sticky_probability:
            self._executed_action = action
        return self._emulator.act(self._executed_action)

    def get_state(self) -> State:
        draws = self._sticky_draws.get_state(legacy=False)
        return super().get_state() | {"sticky_draws": draws, "rooms": sorted(self._rooms)}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._sticky_draws.set_state(state["sticky_draws"])
        self._rooms = set(state["rooms"])


class LocatingAtari(RndAtari):
    """Sticky actions, four frames a step, and a stack of small grey frames, newest last.

    Each step also tells the player's x, y, room and level, or zeros in a game without rooms.
    """

    _level = 0
    _saw_last_room = False
    checkpointed = (*RndAtari.checkpointed, "_level", "_saw_last_room")

    def reset(self) -> np.ndarray:
        self._level, self._saw_last_room = 0, False
        return super().reset()

    def step(self, action: int) -> Step:
        step = super().step(action)
        if self._room_address is None:
            return step._replace(position=(0, 0, 0, 0))
        room, (x, y) = self.room(), self._emulator.ram()[_XY_ADDRESSES].tolist()
        self._saw_last_room |= room == _LAST_ROOM
        if self._saw_last_room and room == _FIRST_ROOM:
            self._level = 1
        return step._replace(position=(x - _XY_OFFSET, y - _XY_OFFSET, room, self._level))


def room_address(env_id: str) -> int | None:
    """The RAM byte that holds the room, in a game that has rooms."""
    return next((address for game, address in _ROOM_ADDRESSES.items() if game in env_id), None)


def legacy_gym_generator(seed: int) -> np.random.RandomState:
    """The generator that the gym of 2018 made from a seed."""
    digest = hashlib.sha512(str(seed).encode()).digest()
    return np.random.RandomState(np.frombuffer(digest[:8], "<u4"))
