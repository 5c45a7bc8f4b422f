"""Adding a rollout to the observation statistics, wherever it lies."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.maths.moments import Moments
from tf_curiosity.networks.normaliser import FrameNormaliser
from tf_curiosity.networks.tensors import merge_axes


def observe_sequences(normaliser: FrameNormaliser, sequences: Any) -> None:
    """Of observations [E, T + 1, ...], all but the last: the next rollout starts with those."""
    if isinstance(sequences, np.ndarray):
        for sequence in sequences:
            normaliser.observe(sequence[:-1])
        return
    before = Moments(normaliser.mean.value, normaliser.var.value, normaliser.count.value)
    normaliser.assign(*_merged(before, normaliser.raw_frame(merge_axes(sequences[:, :-1]))))


@tf.function(jit_compile=True, autograph=False)
def _merged(moments: Moments, frames: tf.Tensor) -> Moments:
    mean, variance = tf.nn.moments(tf.cast(frames, tf.float64), axes=[0])
    return moments.merge(Moments(mean, variance, tf.constant(frames.shape[0], tf.float64)))
