"""A transposed convolution as a plain one, with a channel for each place within a stride.

It then need draw only a window of the output.
"""

import math
from collections.abc import Sequence

import tensorflow as tf

from tf_curiosity.networks.convolution import convolve


def transposed_window(
    inputs: tf.Tensor, kernel: tf.Tensor, stride: int, window: Sequence[slice]
) -> tf.Tensor:
    """These rows and columns of what `tf.nn.conv2d_transpose` gives with the padding SAME."""
    lengths = [part.stop - part.start for part in window]
    for axis, (part, length) in enumerate(zip(window, lengths, strict=True)):
        size = kernel.shape[axis]
        start = part.start + (size - stride) // 2  # in the output without any padding
        shift = -start % stride  # This brings the window's start to that of a stride.
        taps = math.ceil((shift + size) / stride)
        kernel = _span(kernel, axis, -shift, taps * stride)
        first = (start + shift) // stride - taps + 1
        inputs = _span(inputs, axis + 1, first, math.ceil(length / stride) + taps - 1)

    rows, columns, filters, channels = kernel.shape
    taps_by_axis = rows // stride, columns // stride
    kernel = tf.reshape(kernel, (taps_by_axis[0], stride, taps_by_axis[1], stride * filters, -1))
    kernel = tf.transpose(tf.reverse(kernel, [0, 2]), [0, 2, 4, 1, 3])
    cells = convolve(inputs, tf.reshape(kernel, (*taps_by_axis, channels, -1)), (1, 1))
    return tf.slice(tf.nn.depth_to_space(cells, stride), [0] * 4, [-1, *lengths, -1])


def _span(x: tf.Tensor, axis: int, start: int, length: int) -> tf.Tensor:
    """Along an axis of four, with zeros beyond its ends."""
    margins, begin, size = [(0, 0)] * 4, [0] * 4, [-1] * 4
    margins[axis] = max(-start, 0), max(start + length - x.shape[axis], 0)
    begin[axis], size[axis] = max(start, 0), length
    return tf.slice(tf.pad(x, margins), begin, size)
