"""Ranks that meet on one machine, with no network."""

import tensorflow as tf

from tf_curiosity.training.distributed.joined import JoinedRanks
from tf_curiosity.training.distributed.links import Link


class LinkedRanks(JoinedRanks):
    def __init__(self, link: Link) -> None:
        self.index, self.count, self._link = link.index, link.count, link

    def _exchange(self, message: bytes) -> list[bytes]:
        return self._link.exchange(message)

    def _mean(self, vector: tf.Tensor) -> tf.Tensor:
        # A graph runs its stateful ops one by one, as written, and so alike on every rank.
        with tf.device("CPU:0"):
            mean = tf.numpy_function(self._link.mean, [vector], vector.dtype, stateful=True)
        return tf.ensure_shape(mean, vector.shape)

    def _means_loss(self, error: Exception) -> bool:
        return self._link.is_broken  # A graph hides the error's type.
