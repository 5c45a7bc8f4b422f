"""baselines' `VecNormalize`."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from tf_curiosity.envs.vector import SteppedEnvs, VectorStep
from tf_curiosity.maths.moments import Moments
from tf_curiosity.state import Checkpointed, State

CLIP, EPSILON = 10.0, 1e-8
_GAMMA = 0.99  # whatever the learner's is


class VecNormalize(Checkpointed):
    """Standardises observations, and divides rewards by the deviation of their discounted sum.

    All environments must step together, as each step first updates the statistics.
    """

    checkpointed = "_returns", "_envs"

    def __init__(self, envs: SteppedEnvs) -> None:
        self._envs, self.num_envs, self.action_space = envs, envs.num_envs, envs.action_space
        shape = envs.observation_space.shape
        self.observation_space: Any = Box(-CLIP, CLIP, shape)
        self.ob_rms, self.ret_rms = Moments.prior(shape), Moments.prior()
        self._pooled = self.ob_rms, self.ret_rms
        self._returns = np.zeros(envs.num_envs)

    def reset(self) -> np.ndarray:
        self._returns, self._pooled = np.zeros(self.num_envs), (self.ob_rms, self.ret_rms)
        observations = self._observe(self._envs.reset())
        self.pool()
        return observations

    def begin_step(self, rows: slice, actions: np.ndarray) -> None:
        self._envs.begin_step(rows, actions)

    def finish_step(self, rows: slice) -> VectorStep:
        step = self._envs.finish_step(rows)
        returns = _GAMMA * self._returns + step.rewards
        self.ret_rms, self._returns = _updated(self.ret_rms, returns), returns * ~step.dones
        rewards = _scaled(step.rewards, self.ret_rms)
        return step._replace(observations=self._observe(step.observations), rewards=rewards)

    def pool(self) -> None:
        """Share what each rank has seen since the last time. A message a step would be slow."""
        self._pooled = self.ob_rms.pooled(self._pooled[0]), self.ret_rms.pooled(self._pooled[1])
        self.ob_rms, self.ret_rms = self._pooled

    def _observe(self, raw: np.ndarray) -> np.ndarray:
        self.ob_rms = _updated(self.ob_rms, raw.astype(np.float64))
        return _scaled(raw - self.ob_rms.mean, self.ob_rms)

    def get_state(self) -> State:
        moments = {k: list(map(np.asarray, getattr(self, k))) for k in ("ob_rms", "ret_rms")}
        return moments | super().get_state()

    def set_state(self, state: State) -> None:
        self.ob_rms, self.ret_rms = Moments(*state["ob_rms"]), Moments(*state["ret_rms"])
        self._pooled = self.ob_rms, self.ret_rms
        super().set_state(state)


def _updated(moments: Moments, samples: np.ndarray) -> Moments:
    """In float64. NumPy's `mean` and `var` would take longer than a small task's step."""
    size: Any = len(samples)
    mean = np.add.reduce(samples) / size
    return moments.merge(Moments(mean, np.add.reduce((samples - mean) ** 2) / size, size))


def _scaled(values: np.ndarray, moments: Moments) -> np.ndarray:
    scaled = values / np.sqrt(moments.var + EPSILON)
    return np.minimum(np.maximum(scaled, -CLIP), CLIP).astype(np.float32)
