"""Experience, as the on-policy loop hands it to learners and bonuses."""

from typing import Any, NamedTuple

_NONE: dict[str, Any] = {}  # never changed


class Steps(NamedTuple):
    """T raw transitions of E environments, in time order."""

    observations: Any  # [E, T, ...]
    actions: Any  # [E, T, ...]
    next_observations: Any  # [E, T, ...]; at an episode's end, its final observation
    starts: Any  # [E, T]; true where the observation starts an episode
    state_keys: Any = ()  # [E, T, 2]; of the states before and after, where the task names them


class Rollout(NamedTuple):
    """T steps of E environments: NumPy arrays on the host, tensors in a compiled step.

    Every array starts with the environment axis, so a slice of each is again a rollout. A field
    that a run has no use for stays empty. Beside a GPU, pictures are always a tensor on it.
    """

    observations: Any  # [E, T + 1, ...]; the last is the next rollout's first
    news: Any  # [E, T + 1]; 1 where the observation starts an episode
    actions: Any  # [E, T, ...]
    rewards: Any  # [E, T]; what the environment paid for each action
    neglogp: Any  # [E, T]; of each action, when it was taken
    values: Any  # [E, T + 1, value heads]
    initial_state: Any  # [E, state size]; the policy's, before the first observation

    # From the collector, [E, T, ...] each
    inputs: dict[str, Any] = _NONE  # what the policy's `input_specs` ask for
    records: Any = ()  # what the policy gave as its `records` when it acted
    positions: Any = ()  # [E, T, 4]; the x, y, room and level that each action led to
    true_next_observations: Any = ()  # at an episode's end, its final observation
    state_keys: Any = ()  # as in `Steps`
    tracked: Any = ()  # the named tuple of a fork's trackers

    # From the learner
    advantages: Any = ()  # [E, T]
    returns: Any = ()  # [E, T, value heads]

    # What the bonus's `prepare` and `draw` gave, [E, T, ...] each, for its own later use
    extras: dict[str, Any] = _NONE

    @property
    def steps(self) -> int:
        return self.rewards.shape[1]

    @property
    def next_observations(self) -> Any:
        """[E, T, ...]. At an episode's end its final one if kept, else the next's first."""
        kept = self.true_next_observations
        return self.observations[:, 1:] if isinstance(kept, tuple) else kept

    def in_time_order(self) -> Steps:
        transitions = self.observations[:, :-1], self.actions, self.next_observations
        return Steps(*transitions, self.news[:, :-1] > 0, self.state_keys)

    def with_extras(self, extras: dict[str, Any]) -> "Rollout":
        return self._replace(extras=self.extras | extras)
