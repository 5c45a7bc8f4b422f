"""How RND's parts are put together."""

import contextlib
from collections.abc import Iterator

import numpy as np

from tf_curiosity.algorithms.rnd.columns import RndColumns
from tf_curiosity.algorithms.rnd.settings import RndSettings
from tf_curiosity.algorithms.rnd.warm_up import RandomWarmUp
from tf_curiosity.bonuses.distillation import DynamicsBonus, RndBonus
from tf_curiosity.envs.environment import Spaces
from tf_curiosity.envs.vector import VectorEnv
from tf_curiosity.learners.dual_advantages import DualAdvantages
from tf_curiosity.learners.rnd_ppo import RndPpo
from tf_curiosity.policies.dual_value import DualValuePolicy
from tf_curiosity.training.agent import Agent
from tf_curiosity.training.collector import Collector
from tf_curiosity.training.on_policy import OnPolicyLoop

# A run's seed gives each of these an independent stream.
_POLICY, _BONUS, _DRAWS = range(3)


def build_agent(settings: RndSettings, spaces: Spaces) -> Agent:
    shape, num_actions = spaces.observation_space.shape, int(spaces.action_space.n)
    policy = DualValuePolicy(
        shape,
        num_actions,
        recurrent=settings.policy == "rnn",
        hidden_size=settings.width * settings.hidsize,
        state_size=settings.width * settings.memsize,
        extra_hidden=settings.extrahid,
        gate_bias=settings.rec_gate_init,
        seed=_seed(settings, _POLICY),
    )
    bonus = (DynamicsBonus if settings.dynamics_bonus else RndBonus)(
        shape,
        num_actions,
        width=settings.width,
        proportion=settings.proportion_of_exp_used_for_predictor_update,
        seed=_seed(settings, _BONUS),
    )
    return Agent(policy, bonus)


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


def build_learner(settings: RndSettings, agent: Agent) -> RndPpo:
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
    settings: RndSettings, agent: Agent, envs: VectorEnv, rng: np.random.Generator
) -> OnPolicyLoop:
    return OnPolicyLoop(
        Collector(envs, agent.policy, settings.nsteps),
        build_learner(settings, agent),
        RandomWarmUp(envs, agent.bonus, settings.random_steps),
        RndColumns(settings.num_env, settings.nsteps),
        rng,
    )


@contextlib.contextmanager
def open_loop(settings: RndSettings, agent: Agent) -> Iterator[OnPolicyLoop]:
    first = 10_000 * settings.seed  # as in the original, so the sticky actions fall alike
    with VectorEnv(settings.environment(), range(first, first + settings.num_env)) as envs:
        yield build_loop(settings, agent, envs, np.random.default_rng(_seed(settings, _DRAWS)))


def _seed(settings: RndSettings, stream: int) -> int:
    return int(np.random.SeedSequence([settings.seed, stream]).generate_state(1)[0])
