"""Ranks that meet over the network, through `tf.distribute`."""

import json
import os
import signal
import threading

import numpy as np
import tensorflow as tf

from tf_curiosity.config.cluster import Cluster
from tf_curiosity.errors import UserError
from tf_curiosity.training.distributed.joined import JoinedRanks

_PEER_GONE = tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError


class StrategyRanks(JoinedRanks):
    """Each listens on every interface of its machine, whatever its address says."""

    def __init__(self, cluster: Cluster) -> None:
        self.index, self.count = cluster.rank, len(cluster.addresses)
        task = {"type": "worker", "index": cluster.index}
        os.environ["TF_CONFIG"] = json.dumps(
            {"cluster": {"worker": cluster.addresses}, "task": task}
        )
        try:
            self._strategy = strategy = tf.distribute.MultiWorkerMirroredStrategy()
        except RuntimeError as error:
            raise UserError(
                "a process can join a cluster only once, and before it has used TensorFlow; call "
                "`train` or `resume` first, in a process of its own."
            ) from error
        except tf.errors.OpError as error:
            raise UserError(
                f"rank {self.index} cannot start at {cluster.addresses[cluster.index]} "
                f"({' '.join(error.message.split())[:100]}); check it, and free that port."
            ) from error
        if threading.current_thread() is threading.main_thread():  # TensorFlow has taken SIGTERM.
            signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        self._gather = tf.function(
            lambda words: strategy.gather(strategy.run(lambda: words), axis=0),
            [tf.TensorSpec([None], tf.float64)],
            autograph=False,
        )

    def _exchange(self, message: bytes) -> list[bytes]:
        # No collective takes bytes. These floats are only ever copied.
        payload = np.frombuffer(message + bytes(-len(message) % 8), np.float64)
        words = self._gather(np.concatenate([[self.index, len(payload)], payload])).numpy()
        by_rank = {}  # They come in the order of the addresses.
        while words.size:
            (rank, size), words = words[:2].astype(int), words[2:]
            by_rank[rank], words = words[:size].tobytes(), words[size:]
        return [by_rank[rank] for rank in range(self.count)]

    def _mean(self, vector: tf.Tensor) -> tf.Tensor:
        return self._strategy.reduce("SUM", vector, axis=None) / self.count

    def _means_loss(self, error: Exception) -> bool:
        return isinstance(error, _PEER_GONE)
