"""For a bonus that trains in its learner's own step, and wants true ends and state keys."""

import numpy as np

from tf_curiosity.envs.recording import Recording
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.state import State
from tf_curiosity.training.tracker import Tracker


class FinalObservations(Tracker):
    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self._recording = recording

    def finish(self, rollout: Rollout, rng: np.random.Generator) -> Rollout:
        steps = self._recording.steps
        return rollout._replace(
            true_next_observations=steps.next_observations, state_keys=steps.state_keys
        )

    def get_state(self) -> State:
        return self._recording.get_state()

    def set_state(self, state: State) -> None:
        self._recording.set_state(state)
