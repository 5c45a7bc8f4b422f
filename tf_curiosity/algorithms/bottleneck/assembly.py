"""How the bottleneck's parts are put together."""

import functools

import numpy as np

from tf_curiosity.algorithms.bottleneck.bonus import BottleneckBonus
from tf_curiosity.algorithms.bottleneck.settings import BottleneckSettings
from tf_curiosity.algorithms.environments import collector_for_bonus, loop_on_workers
from tf_curiosity.algorithms.rnd import parts
from tf_curiosity.algorithms.rnd.columns import RndColumns
from tf_curiosity.algorithms.seeds import split_seed
from tf_curiosity.bonuses.naming import build_named_bonus
from tf_curiosity.envs.noise_boxes import NoiseBoxes
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.envs.vector import SteppedEnvs, VectorEnv
from tf_curiosity.training.on_policy import OnPolicyLoop
from tf_curiosity.training.policy_agent import PolicyAgent


def build_agent(settings: BottleneckSettings, spaces: Spaces) -> PolicyAgent:
    policy = parts.build_policy(settings, spaces)
    if settings.bonus:
        seed = split_seed(settings.seed).bonus
        return PolicyAgent(spaces, policy, build_named_bonus(settings, spaces, seed))
    bonus = BottleneckBonus(
        **parts.bonus_options(settings, spaces),
        beta=settings.beta,
        use_sched=settings.use_sched,
        trains_counter=settings.counter == "trainable",
    )
    return PolicyAgent(spaces, policy, bonus)


def with_distractor(
    settings: BottleneckSettings, envs: SteppedEnvs, rng: np.random.Generator
) -> SteppedEnvs:
    noisy = settings.wants_noise and settings.plays_atari
    return NoiseBoxes(envs, settings.noise_p, rng) if noisy else envs


def build_loop(
    settings: BottleneckSettings, agent: PolicyAgent, envs: VectorEnv, rng: np.random.Generator
) -> OnPolicyLoop:
    return OnPolicyLoop(
        collector_for_bonus(settings, agent, with_distractor(settings, envs, rng)),
        parts.build_learner(settings, agent),
        parts.build_warm_up(settings, agent, envs),  # with no noise, as in the original
        RndColumns(settings.num_env, settings.nsteps, always_zero=["max_table"]),
        rng,
    )


open_loop = functools.partial(loop_on_workers, build_loop)
