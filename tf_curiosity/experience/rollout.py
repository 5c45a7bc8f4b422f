"""Experience, as collectors hand it to learners and bonuses."""

from typing import Any, NamedTuple


class Steps(NamedTuple):
    """T raw transitions of E environments, in time order."""

    observations: Any  # [E, T, ...]
    actions: Any  # [E, T, ...]
    next_observations: Any  # [E, T, ...]; at an episode's end, its final observation
    starts: Any  # [E, T]; true where the observation starts an episode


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

    @property
    def next_observations(self) -> Any:
        """[E, T, ...]. At an episode's end its final one if kept, else the next's first."""
        kept = self.extras.get("next_observations")
        return self.observations[:, 1:] if kept is None else kept

    def in_time_order(self) -> Steps:
        return Steps(
            self.observations[:, :-1], self.actions, self.next_observations, self.news[:, :-1] > 0
        )

    def with_extras(self, extras: dict[str, Any]) -> "Rollout":
        return self._replace(extras=self.extras | extras)
