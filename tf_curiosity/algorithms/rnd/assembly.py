"""How RND's parts are put together."""

import contextlib
from collections.abc import Iterator

import numpy as np

from tf_curiosity.algorithms.rnd.columns import RndColumns
from tf_curiosity.algorithms.rnd.settings import RndSettings
from tf_curiosity.algorithms.rnd.warm_up import RandomWarmUp
from tf_curiosity.algorithms.seeds import split_seed
from tf_curiosity.bonuses.custom import build_custom_bonus
from tf_curiosity.bonuses.distillation import RndBonus, RndDynamicsBonus
from tf_curiosity.envs.vector import VectorEnv
from tf_curiosity.learners.dual_advantages import DualAdvantages
from tf_curiosity.learners.rnd_ppo import RndPpo
from tf_curiosity.policies.dual_value import DualValuePolicy
from tf_curiosity.spaces import Spaces
from tf_curiosity.training.bonus_agent import BonusAgent
from tf_curiosity.training.collector import Collector
from tf_curiosity.training.on_policy import OnPolicyLoop


def build_agent(settings: RndSettings, spaces: Spaces) -> BonusAgent:
    seeds = split_seed(settings.seed)
    policy = DualValuePolicy(
        spaces,
        recurrent=settings.policy == "rnn",
        hidden_size=settings.width * settings.hidsize,
        state_size=settings.width * settings.memsize,
        extra_hidden=settings.extrahid,
        gate_bias=settings.rec_gate_init,
        seed=seeds.policy,
    )
    if settings.bonus:
        return BonusAgent(policy, build_custom_bonus(settings.bonus, spaces, seeds.bonus))
    bonus = (RndDynamicsBonus if settings.dynamics_bonus else RndBonus)(
        spaces.observation_space,
        spaces.action_space,
        width=settings.width,
        proportion=settings.proportion_of_exp_used_for_predictor_update,
        stacked_frames=settings.plays_atari,
        seed=seeds.bonus,
    )
    return BonusAgent(policy, bonus)


def build_advantages(settings: RndSettings) -> DualAdvantages:
    return DualAdvantages(
        settings.num_env,
        gamma=settings.gamma,
        gamma_ext=settings.gamma_ext,
        lam=settings.lam,
        use_news=settings.use_news,
        int_coeff=settings.int_coeff,
        ext_coeff=settings.ext_coeff,
    )


def build_learner(settings: RndSettings, agent: BonusAgent) -> RndPpo:
    return RndPpo(
        agent.policy,
        agent.bonus,
        build_advantages(settings),
        nepochs=settings.nepochs,
        nminibatches=settings.nminibatches,
        lr=settings.lr,
        cliprange=settings.cliprange,
        ent_coef=settings.ent_coef,
        vf_coef=settings.vf_coef,
    )


def build_loop(
    settings: RndSettings, agent: BonusAgent, envs: VectorEnv, rng: np.random.Generator
) -> OnPolicyLoop:
    return OnPolicyLoop(
        Collector(envs, agent.policy, settings.nsteps),
        build_learner(settings, agent),
        RandomWarmUp(envs, agent.bonus, settings.random_steps),
        RndColumns(settings.num_env, settings.nsteps),
        rng,
    )


@contextlib.contextmanager
def open_loop(settings: RndSettings, agent: BonusAgent) -> Iterator[OnPolicyLoop]:
    seeds = split_seed(settings.seed)
    env_seeds = range(seeds.first_env, seeds.first_env + settings.num_env)
    with VectorEnv(settings.environment(), env_seeds) as envs:
        yield build_loop(settings, agent, envs, np.random.default_rng(seeds.draws))
