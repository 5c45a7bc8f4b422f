"""How curiosity's parts are put together."""

import functools
import math
from collections.abc import Callable

import numpy as np

from tf_curiosity.algorithms.curiosity.columns import CuriosityColumns
from tf_curiosity.algorithms.curiosity.settings import CuriositySettings
from tf_curiosity.algorithms.curiosity.warm_up import LoneWarmUp
from tf_curiosity.algorithms.environments import collector_for_bonus, loop_on_workers
from tf_curiosity.algorithms.seeds import split_seed
from tf_curiosity.bonuses.curiosity import CuriosityBonus
from tf_curiosity.bonuses.naming import build_named_bonus, find_encoder, seeded_encoders
from tf_curiosity.envs.environment import Environment
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.envs.vector import VectorEnv
from tf_curiosity.learners.curiosity_ppo import CuriosityPpo
from tf_curiosity.learners.mixed_advantages import MixedAdvantages
from tf_curiosity.policies.single_value import SingleValuePolicy
from tf_curiosity.training.on_policy import OnPolicyLoop
from tf_curiosity.training.policy_agent import PolicyAgent


def build_agent(settings: CuriositySettings, spaces: Spaces) -> PolicyAgent:
    seeds = split_seed(settings.seed)
    policy = SingleValuePolicy(
        spaces,
        hidsize=settings.hidsize,
        feat_dim=settings.feat_dim,
        layernorm=settings.policy_layernormalize,
        statistics_from=settings.warmup_steps + 1,
        seed=seeds.policy,
    )
    if settings.bonus:
        return PolicyAgent(spaces, policy, build_named_bonus(settings, spaces, seeds.bonus))
    with seeded_encoders(settings, seeds.bonus):
        bonus = CuriosityBonus(
            spaces.observation_space,
            spaces.action_space,
            feat_learning=settings.feat_learning,
            hidsize=settings.hidsize,
            feat_dim=settings.feat_dim,
            layernorm=settings.layernorm,
            dyn_from_pixels=settings.dyn_from_pixels,
            statistics_from=settings.warmup_steps + 1,
            shared_trunk=policy.trunk if settings.features_shared_with_policy else None,
            encoder=find_encoder(settings),
            seed=seeds.bonus,
        )
    return PolicyAgent(spaces, policy, bonus)


def build_learner(settings: CuriositySettings, agent: PolicyAgent) -> CuriosityPpo:
    advantages = MixedAdvantages(
        settings.envs_per_process,
        gamma=settings.gamma,
        lam=settings.lam,
        use_news=settings.use_news,
        int_coeff=settings.int_coeff,
        ext_coeff=settings.ext_coeff,
        reward_clip=1.0 if settings.plays_atari else math.inf,
        norm_rew=settings.norm_rew,
        norm_adv=settings.norm_adv,
    )
    return CuriosityPpo(
        agent.policy,
        agent.bonus,
        advantages,
        num_envs=settings.envs_per_process,
        nepochs=settings.nepochs,
        nminibatches=settings.nminibatches,
        lr=settings.lr,
        cliprange=settings.cliprange,
        ent_coef=settings.ent_coeff,
        precision=settings.precision,
    )


def build_warm_up(
    settings: CuriositySettings, agent: PolicyAgent, make_env: Callable[[], Environment]
) -> LoneWarmUp:
    observers = agent.policy.normaliser.update, agent.bonus.observe
    # As in the original, the statistics of rank 0 serve all.
    return LoneWarmUp(make_env, observers, settings.warmup_steps, agent.take_chiefs_weights)


def build_loop(
    settings: CuriositySettings, agent: PolicyAgent, envs: VectorEnv, rng: np.random.Generator
) -> OnPolicyLoop:
    spare_seed = split_seed(settings.seed).first_env + envs.num_envs
    has_rooms = settings.plays_atari and "Montezuma" in settings.env
    return OnPolicyLoop(
        collector_for_bonus(settings, agent, envs),
        build_learner(settings, agent),
        build_warm_up(settings, agent, lambda: settings.environment().make(spare_seed)),
        CuriosityColumns(envs.num_envs, settings.nsteps_per_seg, has_rooms),
        rng,
    )


open_loop = functools.partial(loop_on_workers, build_loop)
