"""Stand-ins that hand the training code what the original was handed, and ways to watch it."""

import gymnasium
import numpy as np

from tests.parity.formula import probe
from tf_curiosity.envs.environment import Episode
from tf_curiosity.envs.vector import VectorStep
from tf_curiosity.envs.worker import Slot


class Spaces:
    def __init__(self, shape, num_actions):
        self.observation_space = gymnasium.spaces.Box(0, 255, tuple(shape), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(num_actions)


class ScriptedEnvs(Spaces):
    """Ignores actions. Each reset starts the next script: (observations, rewards, news).

    Their axes are [time, env]. A script's first observation is the reset's. `positions` have the
    same axes as rewards.
    """

    def __init__(self, scripts, num_actions, positions=None):
        self._positions = positions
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
        seen, episodes = self._observations[t, rows].copy(), [Episode(0.0, 1, [])] * dones.sum()
        positions = np.zeros(0) if self._positions is None else self._positions[t - 1, rows]
        return VectorStep(seen, self._rewards[t - 1, rows], dones, episodes, positions)


class InProcessEnvs:
    """A worker's slots without the process, for environments that a test has prepared."""

    def __init__(self, envs):
        self.observation_space, self.action_space = envs[0].observation_space, envs[0].action_space
        self.num_envs = len(envs)
        self._seen = np.zeros((len(envs), *self.observation_space.shape), np.uint8)
        self._slots = list(map(Slot, envs, self._seen))
        self._actions = np.zeros(len(envs), int)

    def reset(self):
        for slot in self._slots:
            slot.reset()
        return self._seen.copy()

    def step(self, actions):
        self.begin_step(slice(None), actions)
        return self.finish_step(slice(None))

    def begin_step(self, rows, actions):
        self._actions[rows] = actions

    def finish_step(self, rows):
        outcomes = list(map(Slot.step, self._slots[rows], self._actions[rows]))
        return VectorStep.of(self._seen[rows], outcomes)


def uneventful(observations):
    """A script with no rewards and no ends of episodes."""
    zeros = np.zeros(observations.shape[:2], np.float32)
    return observations, zeros[1:], zeros


class ScriptedGenerator:
    """Gives the listed draws in order, and the listed shuffles, or else none."""

    def __init__(self, draws, orders=()):
        self._draws, self._orders = iter(draws), iter(orders)

    def random(self, shape, dtype):
        return next(self._draws).reshape(shape).astype(dtype)

    standard_normal = random

    def permutation(self, count):
        return next(self._orders, np.arange(count))

    def integers(self, high, size):
        return np.zeros(size, np.int64)


class ScriptedIntegers:
    def __init__(self, values):
        self._values = iter(values)

    def integers(self, *bounds, size=()):
        return np.full(size, next(self._values))


def watch(owner, method, listener):
    """Call `listener(result, *arguments)` after each call of a method."""
    original = getattr(owner, method)

    def watched(*arguments):
        result = original(*arguments)
        listener(result, *arguments)
        return result

    setattr(owner, method, watched)


def record_steps(learner):
    """The terms of each optimiser step, with the diagnostics that only the last one reports."""
    steps, step = [], learner.step

    def diagnosed_step(minibatch):
        diagnostics, terms = learner.diagnostics(minibatch), step(minibatch)
        steps.append(terms | diagnostics)
        return terms

    learner.step = diagnosed_step
    return steps


def gradient_probes(variables, optimizer, gradients):
    """By the names in `variables`."""
    names = {id(variable.value): name for name, variable in variables.items()}
    pairs = zip(optimizer.variables, gradients, strict=True)
    return {f"grad/{names[id(variable)]}": probe(gradient) for variable, gradient in pairs}


def draws_that_pick(actions, num_actions):
    """Uniform draws with which the Gumbel-max trick takes `actions`, whatever the logits."""
    return np.where(np.arange(num_actions) == actions[..., None], 1 - 2.0**-24, 0.0)
