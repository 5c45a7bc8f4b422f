"""Limiting a step's gradient."""

import tensorflow as tf


def clipped(gradients: list[tf.Tensor], max_norm: float) -> list[tf.Tensor]:
    """Scaled down together to that global norm. A `max_norm` of 0 is no limit."""
    return tf.clip_by_global_norm(gradients, max_norm)[0] if max_norm else gradients
