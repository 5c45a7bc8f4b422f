"""Bringing a raw bonus to a size that does not depend on its networks or on the task."""

import numpy as np

from tf_curiosity.config.bonuses import SCALINGS
from tf_curiosity.errors import UserError
from tf_curiosity.maths.moments import Moments, mean_and_variance
from tf_curiosity.maths.returns import RewardScaler
from tf_curiosity.state import Checkpointed

_LEAST_STD_OVER_MEAN = 0.1
_EARLIER_BATCHES = 9  # They weigh as many as this, which makes a momentum of 0.9.


class Scaling(Checkpointed):
    """`kind` is one of `SCALINGS`, and `gamma` discounts the sum of "discounted_std"."""

    checkpointed = ("_scaler",)

    def __init__(self, kind: str, gamma: float) -> None:
        if kind not in SCALINGS:
            raise UserError(f"there is no scaling {kind!r}; give one of {', '.join(SCALINGS)}.")
        self._kind = kind
        # Undiscounted by 0, a sum is its latest reward.
        self._scaler = RewardScaler(0, gamma if kind == "discounted_std" else 0)

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        """From the next steps [E, T] of some environments, which also join the statistics."""
        if self._kind == "none":
            return raw
        if self._kind == "min_max":
            return (raw - raw.min()) / (np.ptp(raw) + np.float32(1e-11))
        if self._kind == "standardised":
            return self._standardised(raw)
        if len(self._scaler.discounted_sum) != len(raw):
            self._scaler.discounted_sum = np.zeros(len(raw), np.float32)
        scaled, moments = self._scaler.scale(raw), self._scaler.moments
        # A bonus that hardly varies, such as a count where every state is new, would explode.
        least = np.float32(_LEAST_STD_OVER_MEAN * abs(moments.mean))
        return raw / least if self._kind == "std" and least**2 > moments.var else scaled

    def _standardised(self, raw: np.ndarray) -> np.ndarray:
        """As in DEIR. It follows a bonus that fades, and pays nothing for a longer episode."""
        earlier = self._scaler.moments
        earlier = earlier._replace(size=np.minimum(earlier.size.round(), _EARLIER_BATCHES))
        latest = Moments._make(map(np.asarray, (*mean_and_variance(raw.astype(float)), 1.0)))
        self._scaler.moments = moments = earlier.merge(latest)
        std = max(np.sqrt(moments.var), 1e-4 * abs(moments.mean), 1e-30)  # Less is rounding.
        return ((raw - moments.mean) / std).astype(np.float32)
