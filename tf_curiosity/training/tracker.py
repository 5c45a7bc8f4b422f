"""Following the episodes on the host, for what a policy or a loss needs beyond one rollout."""

import numpy as np

from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.state import State

Arrays = dict[str, np.ndarray]


class Tracker:
    """`carried` lasts from one rollout to the next."""

    reads_observations = False  # Else, beside a GPU, the host keeps no pictures.

    def __init__(self, **carried: np.ndarray) -> None:
        self.carried = carried

    def inputs(self, rollout: Rollout, rows: slice, t: int) -> Arrays:
        """For the policy's call on some environments' observations at `t`, which may be T."""
        return {}

    def finish(self, rollout: Rollout, rng: np.random.Generator) -> Rollout:
        """A complete rollout, with what this adds to it."""
        return rollout

    def get_state(self) -> State:
        return self.carried

    def set_state(self, state: State) -> None:
        self.carried = state
