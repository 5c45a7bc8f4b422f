"""Joining the other ranks, through `tf.distribute`."""

import contextlib
import io
import json
import math
import os
import signal
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.config.cluster import Cluster
from tf_curiosity.errors import RankLostError, UserError
from tf_curiosity.ranks import Ranks, among
from tf_curiosity.runs.archives import dump_state, load_state

_PEER_GONE = tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError


class StrategyRanks(Ranks):
    """Each rank has ordinary variables of its own. They stay equal, as all take the same steps."""

    def __init__(self, cluster: Cluster) -> None:
        self.index, self.count = cluster.index, len(cluster.addresses)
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
                f"rank {self.index} cannot start at {cluster.addresses[self.index]} "
                f"({' '.join(error.message.split())[:100]}); check it, and free that port."
            ) from error
        if threading.current_thread() is threading.main_thread():  # TensorFlow has taken SIGTERM.
            signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        self._gather = tf.function(
            lambda words: strategy.gather(strategy.run(lambda: words), axis=0),
            [tf.TensorSpec([None], tf.float64)],
            autograph=False,
        )

    def gather(self, value: Any) -> list[Any]:
        dump_state(file := io.BytesIO(), {"value": value})
        # No collective takes bytes. These floats are only ever copied.
        data = file.getvalue() + bytes(-file.tell() % 8)
        words = np.concatenate([[len(data) // 8], np.frombuffer(data, np.float64)])
        words, values = self._gather(words).numpy(), []
        while words.size:
            own, words = np.split(words[1:], [int(words[0])])
            values.append(load_state(io.BytesIO(own.tobytes()))["value"])
        return values

    def average(self, tensors: list[tf.Tensor]) -> list[tf.Tensor]:
        """As one message. A Keras optimiser would add them up instead."""
        flat = tf.concat([tf.reshape(each, [-1]) for each in tensors], axis=0)
        mean = self._strategy.reduce("SUM", flat, axis=None) / self.count
        parts = tf.split(mean, [math.prod(each.shape) for each in tensors])
        return [tf.reshape(part, each.shape) for part, each in zip(parts, tensors, strict=True)]


@contextlib.contextmanager
def joined(cluster: Cluster) -> Iterator[None]:
    """Only the chief prints its progress."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(among(StrategyRanks(cluster)))
        if cluster.index:
            stack.enter_context(
                contextlib.redirect_stdout(stack.enter_context(open(os.devnull, "w")))
            )
        try:
            yield
        except _PEER_GONE as error:
            raise RankLostError(
                "another rank has stopped or cannot be reached; see its output, and go on from the "
                "last checkpoint with `tf-curiosity resume` on every rank."
            ) from error
