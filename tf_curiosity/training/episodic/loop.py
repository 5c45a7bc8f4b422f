"""An iteration is one of garage's epochs: play whole episodes, log their returns, and update."""

from collections.abc import Iterator

import numpy as np

from tf_curiosity.execution.compiling import inlining
from tf_curiosity.learners.episodic import EpisodicLearner
from tf_curiosity.state import Checkpointed
from tf_curiosity.training.episodic.sampler import EpisodeSampler
from tf_curiosity.training.loop import Iteration
from tf_curiosity.training.performance import evaluation_columns


class EpisodicLoop(Checkpointed):
    checkpointed = "sampler", "learner", "_epoch", "_rng"
    warm_up_steps = 0
    rest_of_iteration = "the rest of the last episode"

    def __init__(
        self,
        sampler: EpisodeSampler,
        learner: EpisodicLearner,
        discount: float,
        rng: np.random.Generator,
    ) -> None:
        self.sampler, self.learner, self._discount = sampler, learner, discount
        self._rng = rng  # the source of every random draw outside the environments
        self._epoch = 0
        self.steps_per_iteration = sampler.batch_size

    def warm_up(self) -> Iterator[int]:
        yield from ()

    def iterate(self) -> Iteration:
        before = self.sampler.env_steps
        paths, performances, episodes = self.sampler.sample(self._rng)
        row = evaluation_columns(performances, self._discount)
        row |= {"Evaluation/Iteration": self._epoch, "TotalEnvSteps": self.sampler.env_steps}
        # The learner reports a loss that is not finite.
        with np.errstate(all="ignore"), inlining()():
            row |= self.learner.update(paths, self._rng)
        self._epoch += 1
        return Iteration(self.sampler.env_steps - before, row, episodes)
