"""How RND's parts are put together, with those of its two small forks."""

import functools

import numpy as np

from tf_curiosity.algorithms.environments import collector_for_bonus, loop_on_workers
from tf_curiosity.algorithms.rnd import meta_rl, parts, step_prediction
from tf_curiosity.algorithms.rnd.columns import RndColumns
from tf_curiosity.algorithms.rnd.settings import RndSettings
from tf_curiosity.algorithms.seeds import split_seed
from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.bonuses.combined import WithAuxiliary
from tf_curiosity.bonuses.naming import build_named_bonus
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.envs.vector import VectorEnv
from tf_curiosity.policies.dual_value import DualValuePolicy
from tf_curiosity.training.on_policy import OnPolicyLoop
from tf_curiosity.training.policy_agent import PolicyAgent
from tf_curiosity.training.tracker import Tracker

_META_POLICIES = {"aligned": meta_rl.AlignedPolicy, "legacy": meta_rl.LegacyPolicy}
_PREVIOUS_STEPS = {"aligned": meta_rl.PreviousStep, "legacy": meta_rl.LegacyPreviousStep}
_STEP_COUNTS = {"exact": step_prediction.StepCounts, "legacy": step_prediction.LegacyStepCounts}


def build_agent(settings: RndSettings, spaces: Spaces) -> PolicyAgent:
    meta_policy = _META_POLICIES[settings.meta_rl_timing]
    policy_class = meta_policy if settings.reads_previous_step else DualValuePolicy
    return PolicyAgent(
        spaces, parts.build_policy(settings, spaces, policy_class), _bonus(settings, spaces)
    )


def _bonus(settings: RndSettings, spaces: Spaces) -> Bonus:
    if settings.bonus:
        return build_named_bonus(settings, spaces, split_seed(settings.seed).bonus)
    if not settings.shifts_target:
        return parts.build_distillation(settings, spaces)
    bonus = step_prediction.ShiftedBonus(**parts.bonus_options(settings, spaces))
    if settings.step_network == "none":
        return bonus
    network = step_prediction.StepNetwork(bonus, parts.auxiliary_layers(settings), settings.width)
    network.trainable = settings.step_network == "trained"
    return WithAuxiliary(bonus, network)


def build_trackers(settings: RndSettings, spaces: Spaces) -> list[Tracker]:
    trackers: list[Tracker] = []
    if settings.reads_previous_step:
        shape = settings.num_env, settings.nsteps
        trackers.append(_PREVIOUS_STEPS[settings.meta_rl_timing](shape, spaces.action_space))
    if settings.shifts_target:
        trackers.append(_STEP_COUNTS[settings.step_counts](settings.num_env))
    return trackers


def build_loop(
    settings: RndSettings, agent: PolicyAgent, envs: VectorEnv, rng: np.random.Generator
) -> OnPolicyLoop:
    return OnPolicyLoop(
        collector_for_bonus(settings, agent, envs, build_trackers(settings, envs)),
        parts.build_learner(settings, agent),
        parts.build_warm_up(settings, agent, envs),
        RndColumns(settings.num_env, settings.nsteps),
        rng,
    )


open_loop = functools.partial(loop_on_workers, build_loop)
