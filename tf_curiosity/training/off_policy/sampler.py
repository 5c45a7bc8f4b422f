"""Filling the replay, with one call of the policy for all environments."""

from collections.abc import Callable

import numpy as np

from tf_curiosity.envs.copies import Copies
from tf_curiosity.envs.environment import Episode, NotRestoredError
from tf_curiosity.runs.progress import warn
from tf_curiosity.state import Checkpointed, State
from tf_curiosity.training.added_bonus import AddedBonus
from tf_curiosity.training.off_policy.acting import Act
from tf_curiosity.training.off_policy.exploration import Exploration
from tf_curiosity.training.off_policy.replay import Replay


class Sampler(Checkpointed):
    """garage's `FragmentWorker`: episodes carry on from one call to the next."""

    def __init__(
        self,
        copies: Copies,
        acting: Callable[[], Act],
        exploration: Exploration,
        replay: Replay,
        bonus: AddedBonus | None = None,
    ) -> None:
        self._bonus = bonus
        self.copies, self._acting = copies, acting
        self.exploration, self.replay = exploration, replay
        self.env_steps = 0
        of_bonus = ["_bonus"] if bonus else []
        self.checkpointed = ["env_steps", "exploration", "replay", *of_bonus, "copies"]

    def start_episodes(self) -> None:
        self.copies.reset()
        self._note_starts(list(range(len(self.copies))))

    def sample(self, steps: int, rng: np.random.Generator) -> list[tuple[int, Episode]]:
        """Gives the episodes that ended, each with the count of agent steps at its end."""
        copies, act, episodes = self.copies, self._acting(), []
        for _ in range(0, steps, len(copies)):
            actions = self.exploration.explore(lambda: act(copies.observations), len(copies), rng)
            transitions, ended, raw = copies.step(actions)
            self.replay.add(transitions)
            self.env_steps += len(copies)
            if ended:
                self._note_starts(ended)
                episodes += [(self.env_steps, step.episode) for step in raw if step.episode]
        if self._bonus:
            self.replay.add_to_latest_rewards(self._bonus.rewards().T.ravel())
        return episodes

    def columns(self) -> dict[str, float]:
        return self.exploration.columns() | (self._bonus.columns if self._bonus else {})

    def _note_starts(self, envs: list[int]) -> None:
        self.exploration.end_episodes(envs)
        self.replay.start_episodes(envs, self.copies.observations[envs])

    def set_state(self, state: State) -> None:
        try:
            super().set_state(state)
        except NotRestoredError as error:  # The copies come last, so all else is restored.
            warn(str(error))
            self.start_episodes()
