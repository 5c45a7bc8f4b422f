"""Stand-ins that hand the training code what the original was handed."""

import gymnasium
import numpy as np

from tf_curiosity.envs.vector import VectorStep


class Spaces:
    def __init__(self, shape, num_actions):
        self.observation_space = gymnasium.spaces.Box(0, 255, tuple(shape), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(num_actions)


class ScriptedEnvs(Spaces):
    """Ignores actions. Each reset starts the next script: (observations, rewards, news).

    Their axes are [time, env]. A script's first observation is the reset's.
    """

    def __init__(self, scripts, num_actions):
        observations = scripts[0][0]
        super().__init__(observations.shape[2:], num_actions)
        self.num_envs = observations.shape[1]
        self._scripts = iter(scripts)

    def reset(self):
        self._observations, self._rewards, self._news = next(self._scripts)
        self._times = np.zeros(self.num_envs, int)
        return self._observations[0]

    def step(self, actions):
        self.begin_step(slice(None), actions)
        return self.finish_step(slice(None))

    def begin_step(self, rows, actions):
        self._times[rows] += 1

    def finish_step(self, rows):
        t = self._times[rows][0]
        dones = self._news[t, rows].astype(bool)
        return VectorStep(self._observations[t, rows], self._rewards[t - 1, rows], dones, [])


def uneventful(observations):
    """A script with no rewards and no ends of episodes."""
    zeros = np.zeros(observations.shape[:2], np.float32)
    return observations, zeros[1:], zeros


class ScriptedGenerator:
    """Gives the listed uniform draws, in order."""

    def __init__(self, uniforms):
        self._uniforms = iter(uniforms)

    def random(self, shape, dtype):
        return next(self._uniforms).reshape(shape).astype(dtype)

    def integers(self, high, size):
        return np.zeros(size, np.int64)


def draws_that_pick(actions, num_actions):
    """Uniform draws with which the Gumbel-max trick takes `actions`, whatever the logits."""
    return np.where(np.arange(num_actions) == actions[..., None], 1 - 2.0**-24, 0.0)
