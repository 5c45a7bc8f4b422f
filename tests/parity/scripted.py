"""Stand-ins that hand the training code what the original was handed, and ways to watch it."""

import gymnasium
import numpy as np

from tests.parity.formula import probe
from tf_curiosity.envs.environment import Episode, Step
from tf_curiosity.envs.local import LocalEnvs
from tf_curiosity.envs.vector import VectorStep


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


class ScriptedTask:
    """Ignores actions. Where an episode ends, the script goes on with the next one's start."""

    time_limit, steps_per_second, render, close, action_map = 0, 0, None, None, None
    carries_state, observation_map = False, None

    def __init__(self, spaces, observations, rewards, dones):
        self.observation_space, self.action_space = spaces.observation_space, spaces.action_space
        self._observations, self._rewards, self._dones, self._t = observations, rewards, dones, 0

    def reset(self):
        return self._observations[self._t]

    def step(self, action):
        t, self._t = self._t, self._t + 1
        return Step(self.reset(), self._rewards[t], Episode(0.0, 1, []) if self._dones[t] else None)


def scripted_tasks(spaces, *script):
    """From observations, rewards and dones [time, env]."""
    return [
        ScriptedTask(spaces, *own) for own in zip(*(x.swapaxes(0, 1) for x in script), strict=True)
    ]


class InProcessEnvs(LocalEnvs):
    def step(self, actions):
        self.begin_step(slice(None), actions)
        return self.finish_step(slice(None))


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
