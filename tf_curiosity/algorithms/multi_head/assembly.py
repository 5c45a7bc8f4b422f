"""How multi-head's parts are put together."""

import functools

import numpy as np

from tf_curiosity.algorithms.environments import loop_on_workers
from tf_curiosity.algorithms.multi_head import advantages, bonuses, forking, trackers
from tf_curiosity.algorithms.multi_head.agent import Team
from tf_curiosity.algorithms.multi_head.columns import TeamColumns
from tf_curiosity.algorithms.multi_head.discriminator import Discriminator
from tf_curiosity.algorithms.multi_head.learner import TeamPpo
from tf_curiosity.algorithms.multi_head.policy import HeadedPolicy, TeamPolicy
from tf_curiosity.algorithms.multi_head.settings import MultiHeadSettings
from tf_curiosity.algorithms.rnd import parts
from tf_curiosity.algorithms.seeds import split_seed
from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.bonuses.combined import WithAuxiliary
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.envs.vector import VectorEnv
from tf_curiosity.learners.rnd_ppo import RndPpo
from tf_curiosity.networks.layers import Layers, orthogonal
from tf_curiosity.policies.dual_value import DualValuePolicy
from tf_curiosity.policies.heads import action_head
from tf_curiosity.training.collector import Collector
from tf_curiosity.training.on_policy import OnPolicyLoop
from tf_curiosity.training.tracker import Tracker


def build_agent(settings: MultiHeadSettings, spaces: Spaces) -> Team:
    bonus = WithAuxiliary(_bonus(settings, spaces), _discriminator(settings, spaces))
    return Team(_policy(settings, spaces), bonus)


def start_agent(settings: MultiHeadSettings, team: Team) -> None:
    if settings.load_path:
        forking.fork(settings, team)


def _policy(settings: MultiHeadSettings, spaces: Spaces) -> TeamPolicy:
    layers, head = (
        Layers(split_seed(settings.seed).policy, orthogonal()),
        action_head(spaces.action_space),
    )
    new_body = functools.partial(parts.build_body, settings, spaces, layers)
    shared = new_body() if settings.shares_trunk else None
    policy_class = HeadedPolicy if shared else DualValuePolicy
    agents = [
        policy_class(spaces, shared or new_body(), layers, head=head, name="agent")
        for _ in range(settings.num_agents)
    ]
    return TeamPolicy(spaces, agents)


def _bonus(settings: MultiHeadSettings, spaces: Spaces) -> Bonus:
    if settings.counts_visits:
        return bonuses.CountBonus(spaces.observation_space, spaces.action_space)
    options = parts.bonus_options(settings, spaces)
    options["eligible"] = settings.eligible_heads()
    if settings.dynamics_bonus:
        return bonuses.PooledDynamicsBonus(**options)
    # The original's two policy classes each have a loss of their own.
    if settings.policy == "rnn":
        options |= {"num_pairs": settings.num_agents, "weighing": bonuses.weigh_steps}
    elif settings.indep_rnd:
        options |= {"num_pairs": settings.num_agents, "weighing": bonuses.weigh_heads}
        options |= {"proportion": settings.rnd_mask_prob}
    else:
        options |= {"num_pairs": 1, "weighing": bonuses.weigh_one_pair}
        options |= {"proportion": settings.rnd_mask_prob}
    return bonuses.PairedBonus(**options)


def _discriminator(settings: MultiHeadSettings, spaces: Spaces) -> Discriminator | None:
    if not settings.discriminates:
        return None
    return Discriminator(
        spaces,
        parts.auxiliary_layers(settings),
        num_agents=settings.num_agents,
        width=settings.width,
        stacked_frames=settings.plays_atari,
        reads_action=settings.policy == "cnn",
        pixel_range=settings.pixel_range(spaces.observation_space),
    )


def _trackers(settings: MultiHeadSettings, team: Team) -> list[Tracker]:
    assignment = trackers.Assignment(
        settings.num_env, settings.eligible_heads(), settings.rnd_mask_prob
    )
    gate = trackers.Gate(
        settings.num_env,
        team.observations,
        stacked_frames=settings.plays_atari,
        score=settings.gate_score,
        shut_rooms=settings.gate_shut_rooms,
    )
    counts = [trackers.VisitCounts(by_agent=settings.indep_rnd)] if settings.counts_visits else []
    return [assignment, gate, *counts]


def _shaping(settings: MultiHeadSettings) -> advantages.Shaping:
    if not settings.discriminates:
        return advantages.Shaping()
    if settings.counts_visits:
        return advantages.CountDiversity(settings.num_agents)
    return advantages.Diversity(
        settings.num_agents, settings.int_coeff, settings.spared_rooms, settings.break_even_prob
    )


def build_learner(settings: MultiHeadSettings, team: Team) -> RndPpo:
    estimator = advantages.TeamAdvantages(
        settings.num_env,
        settings.num_agents,
        _shaping(settings),
        scaled=not settings.counts_visits,
        **parts.advantage_options(settings),
    )
    if team.inherited_scale:
        estimator.set_state({"scalers": [team.inherited_scale] * settings.num_agents})
    learner_class = functools.partial(TeamPpo, observes_first=settings.dynamics_bonus)
    return parts.build_learner(settings, team, estimator, learner_class)


def build_loop(
    settings: MultiHeadSettings, team: Team, envs: VectorEnv, rng: np.random.Generator
) -> OnPolicyLoop:
    return OnPolicyLoop(
        Collector(envs, team.policy, settings.nsteps, _trackers(settings, team)),
        build_learner(settings, team),
        parts.build_warm_up(settings, team, envs),
        TeamColumns(settings.num_env, settings.nsteps, settings.num_agents),
        rng,
    )


open_loop = functools.partial(loop_on_workers, build_loop)
