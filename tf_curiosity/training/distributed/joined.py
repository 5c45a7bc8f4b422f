"""What several ranks do alike, whatever carries their messages."""

import contextlib
import io
import math
import os
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from tf_curiosity.errors import RankLostError
from tf_curiosity.process.ranks import Ranks, among
from tf_curiosity.runs.archives import dump_state, load_state


class JoinedRanks(Ranks):
    """Each rank has ordinary variables of its own. They stay equal, as all take the same steps."""

    def gather(self, value: Any) -> list[Any]:
        dump_state(file := io.BytesIO(), {"value": value})
        return [load_state(io.BytesIO(each))["value"] for each in self._exchange(file.getvalue())]

    def average(self, tensors: list[tf.Tensor]) -> list[tf.Tensor]:
        """As one message. A Keras optimiser would add them up instead."""
        mean = self._mean(tf.concat([tf.reshape(each, [-1]) for each in tensors], axis=0))
        parts = tf.split(mean, [math.prod(each.shape) for each in tensors])
        return [tf.reshape(part, each.shape) for part, each in zip(parts, tensors, strict=True)]

    @contextlib.contextmanager
    def joined(self) -> Iterator[None]:
        """Inside it, `ranks()` gives these. Only the chief prints its progress."""
        with among(self), contextlib.ExitStack() as stack:
            if not self.is_chief:
                nowhere = stack.enter_context(open(os.devnull, "w"))
                stack.enter_context(contextlib.redirect_stdout(nowhere))
            try:
                yield
            except Exception as error:
                if not self._means_loss(error):
                    raise
                raise RankLostError(
                    "another rank has stopped or cannot be reached; see its output, and go on from "
                    "the last checkpoint with `tf-curiosity resume` on every rank."
                ) from error

    def _exchange(self, message: bytes) -> list[bytes]:
        """Each rank's message, in the order of the ranks."""
        raise NotImplementedError

    def _mean(self, vector: tf.Tensor) -> tf.Tensor:
        """With the same bits on every rank."""
        raise NotImplementedError

    def _means_loss(self, error: Exception) -> bool:
        """Whether this came about because another rank is gone."""
        raise NotImplementedError
