"""Tasks with odd spaces and habits, drawn from a seed. Workers import this: no TensorFlow."""

import multiprocessing
import random
import subprocess
import time

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

LENGTH = 7
_MAX = float(np.finfo(np.float32).max)
BOUNDS = [
    *[(-1, 1), (0, 1), (-2, 2), (0, 5), (-100, 100), (1000, 1001), (-1e-3, 1e-3), (0, 5e6), (3, 3)],
    *[(0, np.inf), (5, np.inf), (-np.inf, -7), (-np.inf, np.inf), (-_MAX, _MAX), (-1e30, 2)],
]
HABITS = ["array reward", "reused buffer", "numpy", "random", "sample", "process", "program"]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def draw_box(rng, shape, dtype):
    ends = np.array([pick(rng, BOUNDS) for _ in range(int(np.prod(shape)))], dtype)
    return Box(ends[:, 0].reshape(shape), ends[:, 1].reshape(shape), shape, dtype)


def draw_observations(rng):
    match pick(rng, ["vector", "vector", "discrete", "integers", "picture"]):
        case "vector":
            shape = pick(rng, [(), (1,), (3,), (4, 2)])
            return draw_box(rng, shape, pick(rng, [np.float32, np.float64]))
        case "discrete":
            return Discrete(int(rng.integers(1, 6)), start=int(rng.integers(-3, 4)))
        case "integers":
            return Box(0, 9, (3,), pick(rng, [np.int8, np.uint8, np.int32, np.int64]))
    high, dtype = pick(rng, [(255, np.uint8), (1, np.uint8), (1, np.float32), (255, np.float64)])
    return Box(0, high, pick(rng, [(9, 9, 1), (3, 8, 10), (12, 7, 3)]), dtype)


def draw_actions(rng, kind=None):
    match kind or pick(rng, ["box", "box", "box", "discrete", "discrete", "other"]):
        case "box":
            shape = pick(rng, [(), (1,), (2,), (4,), (2, 2)])
            return draw_box(rng, shape, pick(rng, [np.float32, np.float64]))
        case "discrete":
            return Discrete(int(rng.integers(1, 5)), start=int(rng.integers(-3, 4)))
    others = [Box(0, 1, (0,)), Box(0, 5, (2,), np.int64), MultiBinary((2, 2))]
    return pick(rng, [*others, MultiDiscrete([[2, 3]], start=[[-1, 4]])])


class Awkward(gymnasium.Env):
    """Checks each action. An episode pays 1 a step, and a fraction that follows what it draws."""

    def __init__(self, draw, actions=None, habits=None):
        rng = np.random.default_rng(draw)
        self.observation_space = draw_observations(rng)
        self.action_space = draw_actions(rng, actions)
        self.habits = [each for each in HABITS if rng.random() < 0.3] if habits is None else habits
        self._buffer = np.zeros(self.observation_space.shape, self.observation_space.dtype)
        self._process = self._program = None
        if "process" in self.habits:
            self._process = multiprocessing.Process(target=lambda: time.sleep(100), daemon=True)
            self._process.start()
        if "program" in self.habits:
            self._program = subprocess.Popen(["sleep", "100"])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._age = 0
        return self._observe(self._draw()), {}

    def step(self, action):
        assert action in self.action_space, f"{action!r} is not in {self.action_space}"
        assert np.abs(action).max() < 1e8, "a huge bound is no bound"
        self._age += 1
        share = self._draw()
        reward = 1 + share / 100
        paid = np.array([reward]) if "array reward" in self.habits else reward
        return self._observe(share), paid, np.bool_(self._age == LENGTH), False, {}

    def close(self):
        if self._process:
            self._process.terminate()
            self._process.join()
        if self._program:
            self._program.terminate()
            self._program.wait()

    def _draw(self):
        total = self.np_random.random()
        total += np.random.normal() if "numpy" in self.habits else 0
        total += random.gauss(0, 1) if "random" in self.habits else 0
        total += (
            np.sum(np.tanh(self.action_space.sample()))
            if "sample" in self.habits and self._tame
            else 0
        )
        return float(total % 1)

    @property
    def _tame(self):
        return not isinstance(self.action_space, Box)  # Gymnasium overflows on huge bounds.

    def _observe(self, share):
        space = self.observation_space
        if isinstance(space, Discrete):
            return int(space.start) + int(share * space.n)
        low = np.clip(-1.0, space.low, space.high)
        values = np.clip(low + 2 * share, space.low, space.high).astype(space.dtype)
        if "reused buffer" not in self.habits:
            return values
        self._buffer[...] = values
        return self._buffer


class Guess(gymnasium.Env):
    """A picture is bright or dark, and the action that tells which pays 1."""

    action_space = Discrete(2)

    def __init__(self, high=255, dtype="uint8"):
        self.observation_space = Box(0, high, (24, 24, 1), np.dtype(dtype).type)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._next(), {}

    def step(self, action):
        reward = float(action == self._bright)
        return self._next(), reward, False, False, {}

    def _next(self):
        self._bright = self.np_random.integers(2)
        return self.observation_space.high if self._bright else self.observation_space.low


class Echo(gymnasium.Env):
    """Episodes of one step, whose return is the action's last element."""

    def __init__(self, low, high, offset=0.0):
        self.observation_space = Box(-np.inf, np.inf, (1,), np.float64)
        self.action_space, self._offset = Box(np.float32(low), np.float32(high)), offset

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._offset + self.np_random.normal(size=1), {}

    def step(self, action):
        assert action in self.action_space
        return self._offset + self.np_random.normal(size=1), float(action[-1]), True, False, {}


class SharedDraws(gymnasium.Env):
    """Shows one draw a step, from a source that all of its copies would share."""

    observation_space, action_space = Box(-9, 9, (1,), np.float64), Discrete(2)

    def __init__(self, source, from_step=0):
        self._source, self._from_step = source, from_step

    def reset(self, *, seed=None, options=None):
        self._steps = 0
        return self._draw(), {}

    def step(self, action):
        self._steps += 1
        return self._draw(), 0.0, False, False, {}

    def _draw(self):
        sources = {
            "gauss": lambda: random.gauss(0, 1),
            "randn": np.random.randn,
            "space": lambda: self.observation_space.sample()[0],
        }
        return np.array([sources[self._source]() if self._steps >= self._from_step else 0.0])


gymnasium.register("SharedDraws-v0", SharedDraws)
gymnasium.register("Awkward-v0", Awkward, max_episode_steps=LENGTH)
gymnasium.register("Guess-v0", Guess, max_episode_steps=LENGTH)
gymnasium.register("Echo-v0", Echo, max_episode_steps=2)
