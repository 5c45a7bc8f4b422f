"""Atari as garage's DQN sees it."""

import cv2
import numpy as np

from tf_curiosity.envs.atari import FRAME_SHAPE, Game
from tf_curiosity.envs.environment import Episode, Step
from tf_curiosity.envs.life_atari import LifeAtari

LONGEST_GAME = 27_000  # steps: the half hour that Atari's scores are usually cut at
_FRAME_STACK = 4
_LUMINANCE = np.array([[0.2125, 0.7154, 0.0721]])  # scikit-image's


class GarageAtari(LifeAtari):
    """Random no-ops, FIRE, four frames a step, and a stack of small grey frames, newest last.

    A lost life or the time limit calls for a reset, which goes on with the same game. With
    `whole_games` an episode is a game, and otherwise what lies between two resets.
    """

    def __init__(
        self,
        env_id: str,
        seed: int,
        *,
        max_episode_steps: int,
        whole_games: bool = False,
        game: Game = None,
    ) -> None:
        super().__init__(env_id, seed, _FRAME_STACK, max_episode_steps, game)
        self._whole_games = whole_games
        self._length_at_reset = 0  # It stays 0 unless an episode is a whole game.
        if whole_games:
            self.checkpointed = (*self.checkpointed, "_length_at_reset")

    def reset(self) -> np.ndarray:
        self._start_life_and_fire()
        if not self._whole_games:
            self._total_reward, self._length = 0.0, 0
        self._length_at_reset = self._length
        return self._stack(*[shrink(self._screen)] * _FRAME_STACK)

    def step(self, action: int) -> Step:
        reward = self._play_step(action)
        life_ended = self._life_ended()
        timeout = self._length - self._length_at_reset >= self._max_episode_steps
        self._needs_new_game |= self._whole_games and self._length >= LONGEST_GAME
        ended = self._needs_new_game if self._whole_games else life_ended or timeout
        episode = Episode(self._total_reward, self._length, []) if ended else None
        observation = self._stack(shrink(self._screen))
        terminal = life_ended and not timeout
        return Step(observation, float(np.sign(reward)), episode, terminal, truncated=timeout)


def shrink(screen: np.ndarray) -> np.ndarray:
    """scikit-image's `rgb2gray` and `resize`, each rounded to bytes, several times as fast."""
    grey = np.rint(cv2.transform(screen.astype(np.float64), _LUMINANCE))
    # Against aliasing it first blurs, with a Gaussian that is cut off at four deviations.
    down, across = (np.divide(grey.shape, FRAME_SHAPE) - 1) / 2
    window = 2 * round(4 * across) + 1, 2 * round(4 * down) + 1
    blurred = cv2.GaussianBlur(grey, window, sigmaX=across, sigmaY=down)
    height, width = FRAME_SHAPE
    return np.rint(_fewer_rows(_fewer_rows(blurred, height).T, width).T).astype(np.uint8)


def _fewer_rows(picture: np.ndarray, count: int) -> np.ndarray:
    """Linear interpolation. OpenCV's has float32 weights, which changes a pixel now and then."""
    above, share = np.divmod((np.arange(count) + 0.5) * len(picture) / count - 0.5, 1)
    above, share = above.astype(int), share[:, None]
    return (1 - share) * picture[above] + share * picture[above + 1]
