"""How ppo2's parts are put together."""

import contextlib
from collections.abc import Iterator
from typing import cast

import numpy as np

from tf_curiosity.algorithms.added_bonus import on_policy_parts, with_bonus
from tf_curiosity.algorithms.environments import open_envs
from tf_curiosity.algorithms.ppo2.columns import Ppo2Columns, WithEvaluation
from tf_curiosity.algorithms.ppo2.settings import Ppo2Settings
from tf_curiosity.algorithms.ppo2.statistics import CopyStatistics, FrozenVecNormalize
from tf_curiosity.algorithms.ppo2.vec_normalize import VecNormalize
from tf_curiosity.algorithms.seeds import rank_generator, split_seed
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.envs.vector import SteppedEnvs
from tf_curiosity.errors import UserError
from tf_curiosity.learners.ppo2 import Ppo2
from tf_curiosity.policies.with_value import ValuePolicy
from tf_curiosity.training.collector import Collector
from tf_curiosity.training.on_policy import Columns, OnPolicyLoop
from tf_curiosity.training.policy_agent import PolicyAgent

_LEARNER_OPTIONS = (
    *("lr", "cliprange", "gamma", "lam", "ent_coef", "vf_coef", "max_grad_norm"),
    *("nminibatches", "noptepochs"),
)


def build_agent(settings: Ppo2Settings, spaces: Spaces) -> PolicyAgent:
    policy = ValuePolicy(
        spaces,
        settings.feed_forward_network,
        settings.value_network,
        seed=split_seed(settings.seed).policy,
        drop_matching_head=settings.matching_head == "dropped",
        pixel_range=settings.pixel_range(spaces.observation_space),
        **settings.network_options(),
    )
    if policy.action is None and not policy.network.weights and not policy.lstm:
        raise UserError(
            "with as many observations as actions, baselines' policy needs --num_layers=1."
        )
    agent = PolicyAgent(spaces, policy)
    if settings.vec_normalize:
        agent.wrapper = FrozenVecNormalize(spaces, "ob_rms")
    return with_bonus(settings, agent)


def build_loop(
    settings: Ppo2Settings,
    agent: PolicyAgent,
    envs: SteppedEnvs,
    rng: np.random.Generator,
    eval_envs: SteppedEnvs | None = None,
) -> OnPolicyLoop:
    policy, small = agent.policy, cast(ValuePolicy, agent.policy).is_small
    training_columns = Ppo2Columns(settings.num_env, settings.nsteps, settings.log_interval)
    columns: Columns = training_columns
    if eval_envs:
        eval_envs = VecNormalize(eval_envs) if settings.vec_normalize else eval_envs
        draws = rank_generator(split_seed(settings.seed).auxiliary)
        columns = WithEvaluation(
            training_columns, Collector(eval_envs, policy, settings.nsteps, (), small), draws
        )

    options = {name: getattr(settings, name) for name in _LEARNER_OPTIONS}
    plain = Ppo2(policy, settings.decays_after, **options)
    envs, learner = on_policy_parts(settings, agent, envs, plain, settings.nsteps)
    trackers = []
    if settings.vec_normalize:
        envs = VecNormalize(envs)
        trackers.append(CopyStatistics(envs, agent.wrapper))
    collector = Collector(envs, policy, settings.nsteps, trackers, small)
    return OnPolicyLoop(collector, learner, None, columns, rng)


@contextlib.contextmanager
def open_loop(settings: Ppo2Settings, agent: PolicyAgent) -> Iterator[OnPolicyLoop]:
    with contextlib.ExitStack() as stack:
        envs, eval_envs = open_envs(settings, settings.environment(), stack), None
        if settings.eval_env:
            eval_envs = open_envs(settings, settings.eval_environment(), stack, group=1)
        rng = rank_generator(split_seed(settings.seed).draws)
        yield build_loop(settings, agent, envs, rng, eval_envs)
