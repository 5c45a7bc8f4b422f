"""Environments as users write them. Workers import this, so it has no TensorFlow."""

import copy
import ctypes
import os
import signal
import sys
import time

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple


class Counting(gymnasium.Env):
    """Shows its episode and its step, and pays 100 * episode + step + action / 2."""

    def __init__(self, terminate_at=0, max_episode_length=None):
        self.max_episode_length = max_episode_length  # It states this, and does not keep to it.
        self.observation_space, self.action_space = Box(0, 1000, (2,)), Discrete(2)
        self._terminate_at, self._episode = terminate_at, 0

    def reset(self, *, seed=None, options=None):
        self._episode, self._step = self._episode + 1, 0
        return np.float32([self._episode, self._step]), {}

    def step(self, action):
        self._step += 1
        reward = 100 * self._episode + self._step + action / 2
        observation = np.float32([self._episode, self._step])
        return observation, reward, self._step == self._terminate_at, False, {}


class Noise(gymnasium.Env):
    """Random observations of any shape. It checks its actions, and can misbehave."""

    def __init__(
        self, shape=(3,), dtype="float32", actions="discrete", fault=None, healthy_steps=0
    ):
        self.observation_space = Box(0, 255, tuple(shape), np.dtype(dtype).type)
        self.action_space = {
            "discrete": Discrete(3),
            "box": Box(np.float32([-0.1, 2]), np.float32([0.1, 3])),
            "multi": MultiDiscrete([2, 3]),
            "binary": MultiBinary(3),
            "empty": Box(0, 1, (0,)),
        }[actions]
        if fault == "never starts":
            time.sleep(1000)
        self._fault, self._healthy_steps, self._age = fault, healthy_steps, 0

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(os.getpid() if self._fault == "unseeded" else seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space
        assert action.dtype == self.action_space.dtype
        observation = self.observation_space.sample()
        self._age += 1
        match self._fault, self._age - self._healthy_steps:
            case "raises", 3:
                raise KeyError("a fault of the task")
            case "shape", 3:
                observation = observation[:1]
            case "scaled", _:
                observation = observation / 255
            case "old gym", _:
                return observation, 0.0, False, {}
            case "nan reward", 3:
                return observation, np.nan, False, False, {}
            case "nan observation", 3:
                observation[0] = np.nan
            case "huge reward", 3:
                return observation, 1e39, False, False, {}
            case "no reward", 3:
                return observation, None, False, False, {}
            case "huge observation", 3:
                observation[0] = 1e39
            case "holds the lock", 3:
                print("stuck", file=sys.stderr, flush=True)
                ctypes.PyDLL(None).sleep(100)
            case "exits", 3:
                sys.exit(7)
            case "dies", 3:
                os.kill(os.getpid(), signal.SIGKILL)
            case ("hangs", 3) | ("hangs at once", _):
                time.sleep(1000)
            case "deaf", 3:  # like compiled code that never looks at signals
                signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
                time.sleep(1000)
            case "slow", _:
                time.sleep(0.05)
            case "prints", _:
                print("a remark")
        return observation, 0.0, False, False, {}


class Sized(gymnasium.Env):
    """Any number of actions, for models that were made elsewhere."""

    def __init__(self, shape, actions, box=False):
        pictures = len(shape) == 3
        self.observation_space = Box(
            0, 255 if pictures else 1, tuple(shape), np.uint8 if pictures else np.float32
        )
        self.action_space = Box(-1, 1, (actions,)) if box else Discrete(actions)

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 1.0, False, False, {}


ENTRIES = {
    "picture": Dict(image=Box(0, 1, (3, 20, 24)), state=Box(-2, 2, (2,)), note=Text(5)),
    "vectors": Dict(agent=Box(-np.inf, np.inf, (2,), np.float64), goal=Dict(side=Discrete(3))),
    "tuple": Tuple([Discrete(4, start=1), MultiBinary(2)]),
    "choices": MultiDiscrete([2, 5]),
    "switches": MultiBinary(3),
}


class Entries(gymnasium.Env):
    """It pays its action, so that returns tell policies apart."""

    def __init__(self, kind, continuous=False):
        self.observation_space = copy.deepcopy(ENTRIES[kind])
        self.action_space = Box(-1, 1, (1,)) if continuous else Discrete(3)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), float(np.sum(action)), False, False, {}


class Climbing(gymnasium.Env):
    """A curriculum that no observation shows: every third episode, it pays more."""

    observation_space, action_space = Box(0, 1, (2,)), Discrete(2)

    def __init__(self):
        self.episodes = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episodes, self.age = self.episodes + 1, 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.age += 1
        reward = (self.age == 7) * (self.episodes // 3 + action)
        return self.np_random.random(2, np.float32), reward, self.age == 7, False, {}


class KeptClimbing(Climbing):
    def state_dict(self):
        return {"episodes": self.episodes}

    def load_state_dict(self, state):
        self.episodes = state["episodes"]


class Paying(gymnasium.RewardWrapper):
    def __init__(self, env, times=1, plus=0):
        super().__init__(env)
        self._times, self._plus = times, plus

    def reward(self, reward):
        return reward * self._times + self._plus


class Rising(gymnasium.RewardWrapper):
    """Pays the count of all its steps, and hands that over in a list that it goes on changing."""

    def __init__(self, env):
        super().__init__(env)
        self._steps = [0]

    def reward(self, reward):
        self._steps[0] += 1
        return self._steps[0] / 100

    def state_dict(self):
        return self._steps

    def load_state_dict(self, state):
        self._steps = state


gymnasium.register("Climbing-v0", Climbing)
gymnasium.register("KeptClimbing-v0", KeptClimbing)
gymnasium.register("Sized-v0", Sized, max_episode_steps=12)
gymnasium.register("Counting-v0", Counting)
gymnasium.register("Noise-v0", Noise)
gymnasium.register("Entries-v0", Entries, max_episode_steps=9)
