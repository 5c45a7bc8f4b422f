"""How --bonus joins the algorithms that have no bonus of their own."""

from typing import TypeVar

from tf_curiosity.algorithms.seeds import rank_generator, split_seed
from tf_curiosity.bonuses.naming import build_named_bonus
from tf_curiosity.config.bonuses import AddedBonusSettings
from tf_curiosity.envs.recording import RecordedEnvs, Recording
from tf_curiosity.envs.vector import SteppedEnvs
from tf_curiosity.training.added_bonus import AddedBonus, LearnerWithBonus
from tf_curiosity.training.agent import Agent
from tf_curiosity.training.on_policy import Learner

A = TypeVar("A", bound=Agent)


def with_bonus(settings: AddedBonusSettings, agent: A) -> A:
    if settings.bonus:
        agent.bonus = build_named_bonus(settings, agent.spaces, split_seed(settings.seed).bonus)
    return agent


def added_bonus(settings: AddedBonusSettings, agent: Agent, recording: Recording) -> AddedBonus:
    seed = int(rank_generator(split_seed(settings.seed).bonus).integers(2**31))
    return AddedBonus(agent.bonus, recording, settings, seed)


def on_policy_parts(
    settings: AddedBonusSettings, agent: Agent, envs: SteppedEnvs, learner: Learner, steps: int
) -> tuple[SteppedEnvs, Learner]:
    """Those two as they are, or with the agent's bonus between them."""
    if not settings.bonus:
        return envs, learner
    recorded = RecordedEnvs(envs, steps)
    return recorded, LearnerWithBonus(learner, added_bonus(settings, agent, recorded.recording))
