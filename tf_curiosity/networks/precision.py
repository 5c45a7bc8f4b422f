"""The number format of the large products in a gradient step.

Only their factors and results are rounded. Variables, activations and losses are float32, and so
is all that happens outside a gradient step: acting, the bonus's rewards and targets, and exports.
"""

import contextlib
import contextvars
from collections.abc import Callable, Iterator

import tensorflow as tf

_dtype = contextvars.ContextVar("dtype", default=tf.float32)


@contextlib.contextmanager
def products_in(precision: str) -> Iterator[None]:
    """For what is traced within this."""
    token = _dtype.set(tf.as_dtype(precision))
    try:
        yield
    finally:
        _dtype.reset(token)


def product_dtype() -> tf.DType:
    return _dtype.get()


def product(
    inputs: tf.Tensor, kernel: tf.Tensor, multiply: Callable[..., tf.Tensor] = tf.matmul
) -> tf.Tensor:
    factors = (tf.cast(each, product_dtype()) for each in (inputs, kernel))
    return tf.cast(multiply(*factors), tf.float32)
