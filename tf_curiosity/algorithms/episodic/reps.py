"""How REPS's parts are put together."""

from contextlib import AbstractContextManager

import numpy as np
from gymnasium.spaces import Box, Discrete

from tf_curiosity.algorithms.episodic import parts
from tf_curiosity.algorithms.episodic.settings import RepsSettings
from tf_curiosity.algorithms.seeds import split_seed
from tf_curiosity.learners.reps import Reps
from tf_curiosity.training.episodic.agent import StochasticAgent
from tf_curiosity.training.episodic.loop import EpisodicLoop

build_agent = parts.build_agent


def build_learner(settings: RepsSettings, agent: StochasticAgent) -> Reps:
    policy, seen = agent.policy, agent.spaces.observation_space
    one_hot = isinstance(seen, Discrete)
    low, high = (0, 1) if one_hot else policy.features(_bounds(seen, agent)).numpy()
    rng = np.random.default_rng(split_seed(settings.seed).auxiliary)
    return Reps(
        policy,
        parts.build_optimizer(settings.optimizer, settings.optimizer_kind),
        settings.horizon(),
        observation_bounds=(low, high),
        first_v=rng.random(2 * policy.feature_size + 4),
        dual_iterations=settings.dual_optimizer.maxiter,
        **parts.options_of(settings, "epsilon", "l2_reg_dual", "l2_reg_loss"),
    )


def _bounds(space: Box, agent: StochasticAgent) -> np.ndarray:
    return np.stack([space.low, space.high]) * agent.normalization.pixel_gain


def open_loop(
    settings: RepsSettings, agent: StochasticAgent
) -> AbstractContextManager[EpisodicLoop]:
    return parts.open_loop(settings, agent, build_learner(settings, agent))
