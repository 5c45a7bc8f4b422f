"""ppo2's agent, whose export does what `VecNormalize` did to observations."""

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.algorithms.ppo2.vec_normalize import CLIP, EPSILON, VecNormalize
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.maths.moments import Moments
from tf_curiosity.networks.normaliser import difference
from tf_curiosity.policies.with_value import ValuePolicy
from tf_curiosity.training.policy_agent import PolicyAgent
from tf_curiosity.training.tracker import Arrays, Tracker


class Ppo2Agent(PolicyAgent):
    policy: ValuePolicy

    def __init__(self, spaces: Spaces, policy: ValuePolicy, normalizes: bool) -> None:
        super().__init__(spaces, policy)
        self.ob_rms = {
            name: keras.Variable(start, spaces.observation_space.shape, "float64", trainable=False)
            for name, start in (("mean", "zeros"), ("var", "ones"))
            if normalizes
        }

    def variables(self) -> dict[str, keras.Variable]:
        return super().variables() | {f"ob_rms/{k}": each for k, each in self.ob_rms.items()}

    def adopt_moments(self, moments: Moments) -> None:
        for name, variable in self.ob_rms.items():
            variable.assign(getattr(moments, name))

    def seen(self, observation: tf.Tensor) -> tf.Tensor:
        if not self.ob_rms:
            return observation
        mean, var = (each.value for each in self.ob_rms.values())
        std = tf.sqrt(tf.cast(var, tf.float32) + EPSILON)
        return tf.clip_by_value(difference(observation, mean) / std, -CLIP, CLIP)


class CopyStatistics(Tracker):
    """Hands the wrapper's statistics to the agent after each rollout."""

    def __init__(self, envs: VecNormalize, agent: Ppo2Agent) -> None:
        super().__init__()
        self._envs, self._agent = envs, agent

    def finish(self, rollout: Rollout, rng: np.random.Generator) -> Arrays:
        self._envs.pool()
        self._agent.adopt_moments(self._envs.ob_rms)
        return {}
