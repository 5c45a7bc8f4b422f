"""How the parts of VPG, PPO and TRPO are put together."""

from contextlib import AbstractContextManager

from tf_curiosity.algorithms.episodic import parts
from tf_curiosity.algorithms.episodic.settings import PpoSettings
from tf_curiosity.learners.npo import Npo
from tf_curiosity.training.episodic.agent import StochasticAgent
from tf_curiosity.training.episodic.loop import EpisodicLoop

build_agent = parts.build_agent


def build_learner(settings: PpoSettings, agent: StochasticAgent) -> Npo:
    optimizer = parts.build_optimizer(settings.optimizer, settings.optimizer_kind)
    options = parts.gradient_options(
        settings, "pg_loss", "entropy_method", "use_neg_logli_entropy", "stop_entropy_gradient"
    )
    return Npo(agent.policy, agent.baseline, optimizer, settings.horizon(), **options)


def open_loop(
    settings: PpoSettings, agent: StochasticAgent
) -> AbstractContextManager[EpisodicLoop]:
    return parts.open_loop(settings, agent, build_learner(settings, agent))
