"""How the parts of VPG, PPO, TRPO, REPS and task embedding are put together."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from tf_curiosity.algorithms.garage.episodic.settings import (
    BASELINE_OPTIONS,
    CATEGORICAL_OPTIONS,
    EpisodicSettings,
    RepsSettings,
    TePpoSettings,
)
from tf_curiosity.algorithms.garage.settings import options_of
from tf_curiosity.algorithms.seeds import split_seed
from tf_curiosity.config.optimizers import OptimizerSettings
from tf_curiosity.envs.copies import open_copies
from tf_curiosity.envs.multi_task import MultiTask
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.learners.episodic import EpisodicLearner
from tf_curiosity.learners.npo import Npo
from tf_curiosity.learners.reps import Reps
from tf_curiosity.learners.task_embedding import TaskEmbedding
from tf_curiosity.optimizers.kinds import OPTIMIZERS
from tf_curiosity.optimizers.optimizer import Optimizer
from tf_curiosity.policies.stochastic import (
    CategoricalMLPPolicy,
    EmbeddingSpec,
    GaussianMLPEncoder,
    GaussianMLPPolicy,
    GaussianMLPTaskEmbeddingPolicy,
)
from tf_curiosity.training.agent import Networks
from tf_curiosity.training.episodic.agent import StochasticAgent
from tf_curiosity.training.episodic.loop import EpisodicLoop
from tf_curiosity.training.episodic.sampler import EpisodeSampler
from tf_curiosity.value_functions import linear_baselines, mlp_baselines
from tf_curiosity.value_functions.baseline import Baseline

BASELINES: dict[str, Any] = {
    name: getattr(linear_baselines, name, None) or getattr(mlp_baselines, name)
    for name in BASELINE_OPTIONS
}
_GRADIENT_OPTIONS = (
    *("discount", "gae_lambda", "center_adv", "positive_adv", "lr_clip_range", "max_kl_step"),
    *("lone_episode", "policy_ent_coeff", "use_softplus_entropy"),
)
_NPO_OPTIONS = "pg_loss", "entropy_method", "use_neg_logli_entropy", "stop_entropy_gradient"
_EMBEDDING_OPTIONS = "encoder_ent_coeff", "inference_ce_coeff", "stop_ce_gradient", "policy_latent"


def build_agent(settings: EpisodicSettings, spaces: Spaces) -> StochasticAgent:
    settings.require_described_networks()
    seeds = np.random.default_rng(split_seed(settings.seed).policy)
    networks = build_networks(settings, spaces, seeds)
    baseline = _build_baseline(settings, spaces, seeds)
    return StochasticAgent(spaces, settings.normalization(spaces), networks, baseline)


def build_networks(
    settings: EpisodicSettings, spaces: Spaces, seeds: np.random.Generator
) -> Networks:
    if isinstance(settings, TePpoSettings):
        return _embedding_networks(settings, spaces, seeds)
    if isinstance(spaces.action_space, Discrete):
        options = options_of(settings.policy, *CATEGORICAL_OPTIONS)
        return {"policy": CategoricalMLPPolicy(spaces, seed=seeds, **options)}
    return {"policy": GaussianMLPPolicy(spaces, seed=seeds, **options_of(settings.policy))}


def _embedding_networks(
    settings: TePpoSettings, spaces: Spaces, seeds: np.random.Generator
) -> Networks:
    def encoder(input_size: int, group: object) -> GaussianMLPEncoder:
        spec = EmbeddingSpec(input_size, settings.latent_length)
        return GaussianMLPEncoder(spec, seed=seeds, **options_of(group))

    of_tasks = encoder(len(settings.task_list()), settings.encoder)
    policy = GaussianMLPTaskEmbeddingPolicy(
        spaces, of_tasks, seed=seeds, **options_of(settings.policy)
    )
    inference = encoder(settings.inference_window * policy.feature_size, settings.inference)
    return {"policy": policy, "inference": inference}


def _build_baseline(
    settings: EpisodicSettings, spaces: Spaces, seeds: np.random.Generator
) -> Baseline:
    baseline = settings.baseline
    options = options_of(baseline, *BASELINE_OPTIONS[baseline.kind])
    if baseline.is_linear:
        return BASELINES[baseline.kind](spaces, **options)
    return BASELINES[baseline.kind](
        spaces,
        optimizer=OPTIMIZERS[baseline.optimizer_kind],
        optimizer_args=baseline.optimizer.options(baseline.optimizer_kind),
        seed=seeds,
        **options,
    )


def build_learner(settings: EpisodicSettings, agent: StochasticAgent) -> EpisodicLearner:
    optimizer = _build_optimizer(settings.optimizer, settings.optimizer_kind)
    if isinstance(settings, RepsSettings):
        return _build_reps(settings, agent, optimizer)
    parts = agent.policy, agent.baseline, optimizer, settings.horizon()
    if not isinstance(settings, TePpoSettings):
        return Npo(*parts, **options_of(settings, *_GRADIENT_OPTIONS, *_NPO_OPTIONS))
    kind = settings.inference_optimizer_kind
    return TaskEmbedding(
        *parts,
        inference=agent.networks["inference"],
        inference_optimizer=_build_optimizer(settings.inference_optimizer, kind),
        **options_of(settings, *_GRADIENT_OPTIONS, *_EMBEDDING_OPTIONS),
    )


def _build_reps(settings: RepsSettings, agent: StochasticAgent, optimizer: Optimizer) -> Reps:
    policy, space, low, high = agent.policy, agent.spaces.observation_space, 0, 1
    if not isinstance(space, Discrete):  # Else they are one-hot.
        bounds = np.stack([space.low, space.high]) * agent.normalization.pixel_gain
        low, high = policy.features(bounds).numpy()
    rng = np.random.default_rng(split_seed(settings.seed).auxiliary)
    return Reps(
        policy,
        optimizer,
        settings.horizon(),
        observation_bounds=(low, high),
        first_v=rng.random(2 * policy.feature_size + 4),
        dual_iterations=settings.dual_optimizer.maxiter,
        **options_of(settings, "epsilon", "l2_reg_dual", "l2_reg_loss"),
    )


def _build_optimizer(settings: OptimizerSettings, kind: str) -> Optimizer:
    return OPTIMIZERS[kind](**settings.options(kind))


@contextlib.contextmanager
def open_loop(settings: EpisodicSettings, agent: StochasticAgent) -> Iterator[EpisodicLoop]:
    seeds, learner = split_seed(settings.seed), build_learner(settings, agent)
    with contextlib.ExitStack() as stack:
        env_seeds = range(seeds.first_env, seeds.first_env + settings.n_envs)
        first, *others = envs = open_copies(settings.environment(), env_seeds, stack)
        for env in others:
            if isinstance(env, MultiTask) and isinstance(first, MultiTask):
                env.order = first.order
        sampler = EpisodeSampler(envs, agent, settings.batch_size, learner.horizon)
        yield EpisodicLoop(sampler, learner, settings.discount, np.random.default_rng(seeds.draws))
