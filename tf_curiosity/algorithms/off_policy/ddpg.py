"""How DDPG's parts are put together."""

import dataclasses
from contextlib import AbstractContextManager

from gymnasium.spaces import Box

from tf_curiosity.algorithms.added_bonus import with_bonus
from tf_curiosity.algorithms.off_policy import parts
from tf_curiosity.algorithms.off_policy.settings import DdpgSettings
from tf_curiosity.algorithms.seeds import network_seeds
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.learners.ddpg import Ddpg, Trained
from tf_curiosity.policies.deterministic import ContinuousMLPPolicy
from tf_curiosity.training.off_policy.agent import ActorAgent
from tf_curiosity.training.off_policy.exploration import (
    Exploration,
    GaussianNoise,
    OrnsteinUhlenbeckNoise,
    linear_decay,
)
from tf_curiosity.training.off_policy.loop import OffPolicyLoop
from tf_curiosity.value_functions.q_functions import ContinuousMLPQFunction


def build_agent(
    settings: DdpgSettings, spaces: Spaces, critics: tuple[str, ...] = ("qf",)
) -> ActorAgent:
    seeds = network_seeds(settings)
    policy = ContinuousMLPPolicy(spaces, seed=seeds, **dataclasses.asdict(settings.policy))
    options = dataclasses.asdict(settings.qf)
    qfs = {role: ContinuousMLPQFunction(spaces, seed=seeds, **options) for role in critics}
    return with_bonus(
        settings, ActorAgent(spaces, settings.normalization(spaces), {"policy": policy} | qfs)
    )


def build_learner(settings: DdpgSettings, agent: ActorAgent) -> Ddpg:
    return Ddpg(
        Trained(agent.policy, "policy", settings.policy_lr, settings.policy_weight_decay),
        Trained(agent.networks["qf"], "qf", settings.qf_lr, settings.qf_weight_decay),
        discount=settings.discount,
        reward_scale=settings.reward_scale,
        target_update_tau=settings.target_update_tau,
        return_range=settings.return_range,
        jit_compile=parts.uses_xla(settings, agent),
    )


def build_exploration(settings: DdpgSettings, space: Box) -> Exploration:
    space = settings.noise_space(space)
    if settings.exploration == "ou":
        return OrnsteinUhlenbeckNoise(
            space,
            processes=1 if settings.ou_noise == "shared" else settings.n_envs,
            mu=settings.mu,
            sigma=settings.sigma,
            theta=settings.theta,
            dt=settings.dt,
            x0=settings.x0,
        )
    if settings.exploration == "gaussian":
        sigma = linear_decay(settings.max_sigma, settings.min_sigma, settings.decay_steps)
        return GaussianNoise(space, sigma)
    return Exploration()


def open_loop(settings: DdpgSettings, agent: ActorAgent) -> AbstractContextManager[OffPolicyLoop]:
    exploration = build_exploration(settings, agent.spaces.action_space)
    return parts.open_loop(settings, agent, build_learner(settings, agent), exploration)
