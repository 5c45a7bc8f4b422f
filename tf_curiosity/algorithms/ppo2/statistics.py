"""`VecNormalize`'s statistics of observations, on their way into an export."""

import numpy as np
import tensorflow as tf

from tf_curiosity.algorithms.ppo2.vec_normalize import CLIP, EPSILON, VecNormalize
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.maths.moments import Moments
from tf_curiosity.training.frozen_wrappers import FrozenWrapper
from tf_curiosity.training.tracker import Tracker


class FrozenVecNormalize(FrozenWrapper):
    def observations(self, raw: tf.Tensor) -> tf.Tensor:
        centred, var = self._centred_and_variance(raw)
        return tf.clip_by_value(centred / tf.sqrt(var + EPSILON), -CLIP, CLIP)


class CopyStatistics(Tracker):
    """Hands the wrapper's statistics to its frozen copy after each rollout."""

    def __init__(self, envs: VecNormalize, frozen: FrozenWrapper) -> None:
        super().__init__()
        self._envs, self._frozen = envs, frozen
        if steps := frozen.inherited_steps:
            envs.ob_rms = Moments(*frozen.mean_and_variance(), np.array(float(steps)))

    def finish(self, rollout: Rollout, rng: np.random.Generator) -> Rollout:
        self._envs.pool()
        self._frozen.assign(self._envs.ob_rms.mean, self._envs.ob_rms.var)
        return rollout
