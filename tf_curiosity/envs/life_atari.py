"""Atari after DeepMind's DQN, where a lost life ends what the agent learns from."""

import numpy as np

from tf_curiosity.envs.atari import FRAME_SHAPE, Atari, Game, small_grey
from tf_curiosity.envs.environment import Episode, Step

_MAX_NOOPS = 30


class LifeAtari(Atari):
    """A reset starts a new game only if the last one is over."""

    checkpointed = (*Atari.checkpointed, "_noop_draws", "_lives", "_needs_new_game")

    def __init__(
        self, env_id: str, seed: int, frame_stack: int, max_episode_steps: int, game: Game
    ) -> None:
        super().__init__(env_id, seed, frame_stack, game)
        self._noop_draws = np.random.default_rng(seed)
        self._max_episode_steps = max_episode_steps
        self._lives = 0
        self._needs_new_game = True

    def _start_life_and_fire(self) -> None:
        self._start_life()
        if self._emulator.has_fire:
            for action in 1, 2:
                self._play_step(action)
                if self._life_ended():
                    self._start_life()

    def _start_life(self) -> None:
        if self._needs_new_game:
            self._emulator.reset()
            self._total_reward, self._length = 0.0, 0
            for _ in range(self._noop_draws.integers(1, _MAX_NOOPS + 1)):
                self._play_frame(0)
                if self._game_over():
                    self._emulator.reset()
            self._screen, self._needs_new_game = self._emulator.screen(), False
        else:
            self._play_step(0)
        self._lives = self._emulator.lives()

    def _life_ended(self) -> bool:
        before, self._lives = self._lives, self._emulator.lives()
        self._needs_new_game = self._game_over()
        # Some games show no lives for a few frames before they are over.
        return self._needs_new_game or 0 < self._lives < before


class DeepMindAtari(LifeAtari):
    """Random no-ops, FIRE, four frames a step, and a stack of small grey frames, newest last.

    A lost life is terminal and clears the stack to zeros. An episode is a whole game.
    """

    def __init__(
        self,
        env_id: str,
        seed: int,
        *,
        max_episode_steps: int,
        frame_stack: int = 4,
        game: Game = None,
    ) -> None:
        super().__init__(env_id, seed, frame_stack, max_episode_steps, game)

    def reset(self) -> np.ndarray:
        self._start_life_and_fire()
        blanks = [np.zeros(FRAME_SHAPE, np.uint8)] * len(self._frames)
        return self._stack(*blanks, small_grey(self._screen))

    def step(self, action: int) -> Step:
        reward = self._play_step(action)
        life_ended = self._life_ended()
        self._needs_new_game |= self._length >= self._max_episode_steps
        episode = Episode(self._total_reward, self._length, []) if self._needs_new_game else None
        observation = self._stack(small_grey(self._screen))
        return Step(observation, float(np.sign(reward)), episode, terminal=life_ended)
