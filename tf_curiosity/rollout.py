"""Experience, as collectors hand it to learners and bonuses."""

from typing import Any, NamedTuple


class Rollout(NamedTuple):
    """T steps of E environments: NumPy arrays on the host, tensors in a compiled step.

    Every array starts with the environment axis, so a slice of each is again a rollout.
    """

    observations: Any  # [E, T + 1, ...]; the last is the next rollout's first
    news: Any  # [E, T + 1]; 1 where the observation starts an episode
    actions: Any  # [E, T, ...]
    rewards: Any  # [E, T]; what the environment paid for each action
    neglogp: Any  # [E, T]; of each action, when it was taken
    values: Any  # [E, T + 1, value heads]
    initial_state: Any  # [E, state size]; the policy's, before the first observation
    extras: dict[str, Any]  # [E, T, ...] each; advantages, returns, a bonus's random draws

    @property
    def steps(self) -> int:
        return self.rewards.shape[1]

    def with_extras(self, extras: dict[str, Any]) -> "Rollout":
        return self._replace(extras=self.extras | extras)
