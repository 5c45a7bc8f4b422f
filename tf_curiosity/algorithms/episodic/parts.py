"""How the parts that garage's on-policy algorithms share are put together."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from tf_curiosity.algorithms.episodic.part_settings import BASELINE_OPTIONS, CATEGORICAL_OPTIONS
from tf_curiosity.algorithms.episodic.shared_settings import (
    EpisodicSettings,
    PolicyGradientSettings,
)
from tf_curiosity.algorithms.seeds import network_seeds, split_seed
from tf_curiosity.config.optimizers import OptimizerSettings
from tf_curiosity.envs.copies import open_copies
from tf_curiosity.envs.multi_task import MultiTask
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.learners.episodic import EpisodicLearner
from tf_curiosity.optimizers.kinds import OPTIMIZERS
from tf_curiosity.optimizers.optimizer import Optimizer
from tf_curiosity.policies.stochastic import CategoricalMLPPolicy, GaussianMLPPolicy
from tf_curiosity.training.episodic.agent import StochasticAgent
from tf_curiosity.training.episodic.loop import EpisodicLoop
from tf_curiosity.training.episodic.sampler import EpisodeSampler
from tf_curiosity.value_functions import linear_baselines, mlp_baselines
from tf_curiosity.value_functions.baseline import Baseline

_GRADIENT_OPTIONS = (
    *("discount", "gae_lambda", "center_adv", "positive_adv", "lr_clip_range", "max_kl_step"),
    *("lone_episode", "policy_ent_coeff", "use_softplus_entropy"),
)


def options_of(group: Any, *names: str) -> dict[str, Any]:
    """Those, or else all, of a group's settings that are set."""
    names = names or tuple(field.name for field in dataclasses.fields(group))
    return {name: getattr(group, name) for name in names if getattr(group, name) is not None}


def gradient_options(settings: PolicyGradientSettings, *others: str) -> dict[str, Any]:
    return options_of(settings, *_GRADIENT_OPTIONS, *others)


def build_agent(settings: EpisodicSettings, spaces: Spaces) -> StochasticAgent:
    seeds, policy = network_seeds(settings), settings.policy
    if isinstance(spaces.action_space, Discrete):
        model = CategoricalMLPPolicy(spaces, seed=seeds, **options_of(policy, *CATEGORICAL_OPTIONS))
    else:
        model = GaussianMLPPolicy(spaces, seed=seeds, **options_of(policy))
    baseline = build_baseline(settings, spaces, seeds)
    return StochasticAgent(spaces, settings.normalization(spaces), {"policy": model}, baseline)


def build_baseline(
    settings: EpisodicSettings, spaces: Spaces, seeds: np.random.Generator
) -> Baseline:
    baseline = settings.baseline
    options = options_of(baseline, *BASELINE_OPTIONS[baseline.kind])
    if baseline.is_linear:
        return getattr(linear_baselines, baseline.kind)(spaces, **options)
    return getattr(mlp_baselines, baseline.kind)(
        spaces,
        optimizer=OPTIMIZERS[baseline.optimizer_kind],
        optimizer_args=baseline.optimizer.options(baseline.optimizer_kind),
        seed=seeds,
        **options,
    )


def build_optimizer(settings: OptimizerSettings, kind: str) -> Optimizer:
    return OPTIMIZERS[kind](**settings.options(kind))


@contextlib.contextmanager
def open_loop(
    settings: EpisodicSettings, agent: StochasticAgent, learner: EpisodicLearner
) -> Iterator[EpisodicLoop]:
    seeds = split_seed(settings.seed)
    with contextlib.ExitStack() as stack:
        env_seeds = range(seeds.first_env, seeds.first_env + settings.n_envs)
        first, *others = envs = open_copies(settings.environment(), env_seeds, stack)
        for env in others:
            if isinstance(env, MultiTask) and isinstance(first, MultiTask):
                env.order = first.order
        sampler = EpisodeSampler(envs, agent, settings.batch_size, learner.horizon)
        yield EpisodicLoop(sampler, learner, settings.discount, np.random.default_rng(seeds.draws))
