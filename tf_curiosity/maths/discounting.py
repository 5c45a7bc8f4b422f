"""Discounting whole episodes. It stands apart, as importing SciPy's filters takes a second."""

import numpy as np
import scipy.signal


def discounted_sums(values: np.ndarray, discount: float) -> np.ndarray:
    """Σₖ discountᵏ·values[:, t + k] at each t, in time that is linear in the horizon."""
    backwards = scipy.signal.lfilter([1], [1, -discount], values[:, ::-1])
    return backwards[:, ::-1].astype(values.dtype)
