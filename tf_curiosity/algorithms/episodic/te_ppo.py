"""How the parts of task embedding are put together."""

from contextlib import AbstractContextManager

from tf_curiosity.algorithms.episodic import parts
from tf_curiosity.algorithms.episodic.parts import options_of
from tf_curiosity.algorithms.episodic.settings import TePpoSettings
from tf_curiosity.algorithms.seeds import network_seeds
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.learners.task_embedding import TaskEmbedding
from tf_curiosity.policies.stochastic import (
    EmbeddingSpec,
    GaussianMLPEncoder,
    GaussianMLPTaskEmbeddingPolicy,
)
from tf_curiosity.training.episodic.agent import TaskAgent
from tf_curiosity.training.episodic.loop import EpisodicLoop


def build_agent(settings: TePpoSettings, spaces: Spaces) -> TaskAgent:
    seeds = network_seeds(settings)

    def encoder(input_size: int, group: object) -> GaussianMLPEncoder:
        spec = EmbeddingSpec(input_size, settings.latent_length)
        return GaussianMLPEncoder(spec, seed=seeds, **options_of(group))

    of_tasks = encoder(len(settings.task_list()), settings.encoder)
    policy = GaussianMLPTaskEmbeddingPolicy(
        spaces, of_tasks, seed=seeds, **options_of(settings.policy)
    )
    inference = encoder(settings.inference_window * policy.feature_size, settings.inference)
    networks = {"policy": policy, "inference": inference}
    baseline = parts.build_baseline(settings, spaces, seeds)
    return TaskAgent(spaces, settings.normalization(spaces), networks, baseline)


def build_learner(settings: TePpoSettings, agent: TaskAgent) -> TaskEmbedding:
    own = "encoder_ent_coeff", "inference_ce_coeff", "stop_ce_gradient"
    return TaskEmbedding(
        agent.policy,
        agent.baseline,
        parts.build_optimizer(settings.optimizer, settings.optimizer_kind),
        settings.horizon(),
        inference=agent.networks["inference"],
        inference_optimizer=parts.build_optimizer(
            settings.inference_optimizer, settings.inference_optimizer_kind
        ),
        **parts.gradient_options(settings, *own),
    )


def open_loop(settings: TePpoSettings, agent: TaskAgent) -> AbstractContextManager[EpisodicLoop]:
    return parts.open_loop(settings, agent, build_learner(settings, agent))
