"""Advantages and returns. Arrays are [environment, time]."""

import numpy as np

from tf_curiosity.maths.moments import Moments, mean_and_variance
from tf_curiosity.state import State


def generalised_advantages(
    rewards: np.ndarray, values: np.ndarray, continues: np.ndarray, gamma: float, lam: float
) -> np.ndarray:
    """GAE (Schulman et al., 2015).

    `values` has one more column than `rewards`, to bootstrap from. `continues` is 0 at the
    steps after which nothing counts.
    """
    errors = rewards + gamma * continues * values[:, 1:] - values[:, :-1]
    advantages = np.zeros_like(values)
    for t in reversed(range(rewards.shape[1])):
        advantages[:, t] = errors[:, t] + gamma * lam * continues[:, t] * advantages[:, t + 1]
    return advantages[:, :-1]


def explained_variance(predictions: np.ndarray, targets: np.ndarray) -> float:
    """1 for perfect predictions, 0 for a constant; nan if the targets are constant."""
    (_, variance), (_, unexplained) = map(mean_and_variance, (targets, targets - predictions))
    return float(1 - unexplained / variance) if variance else np.nan


class RewardScaler:
    """Divides rewards by the running standard deviation of their discounted sum."""

    def __init__(self, num_envs: int, gamma: float) -> None:
        self._gamma = gamma
        self.discounted_sum = np.zeros(num_envs, np.float32)
        self.moments = Moments.prior()

    def scale(self, rewards: np.ndarray) -> np.ndarray:
        """Add `rewards` to the statistics, then scale them, with no centring or epsilon."""
        sums = np.empty_like(rewards)
        # As in the originals, the sum runs forward in time and no episode's end resets it.
        for t in range(rewards.shape[1]):
            sums[:, t] = self.discounted_sum = self._gamma * self.discounted_sum + rewards[:, t]
        self.moments = self.moments.merge(Moments.of(sums.ravel())).pooled(self.moments)
        return (rewards / np.sqrt(self.moments.var)).astype(np.float32)

    def get_state(self) -> State:
        return {"discounted_sum": self.discounted_sum, "moments": self.moments._asdict()}

    def set_state(self, state: State) -> None:
        self.discounted_sum = state["discounted_sum"]
        self.moments = Moments(**state["moments"])
