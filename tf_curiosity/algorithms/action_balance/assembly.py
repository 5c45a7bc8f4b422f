"""How action balance's parts are put together."""

import functools

import numpy as np
import tensorflow as tf

from tf_curiosity.algorithms.action_balance.action_bonus import ActionBonus
from tf_curiosity.algorithms.action_balance.policy import BalancedPolicy
from tf_curiosity.algorithms.action_balance.settings import ActionBalanceSettings
from tf_curiosity.algorithms.environments import loop_on_workers
from tf_curiosity.algorithms.rnd import parts
from tf_curiosity.algorithms.rnd.columns import RndColumns
from tf_curiosity.bonuses.bonus import transitions
from tf_curiosity.bonuses.combined import WithAuxiliary
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.envs.vector import VectorEnv
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.learners.rnd_ppo import RndPpo
from tf_curiosity.networks.tensors import by_step, merge_axes
from tf_curiosity.runs.tables import Row
from tf_curiosity.training.collector import Collected, Collector
from tf_curiosity.training.on_policy import OnPolicyLoop, Seconds
from tf_curiosity.training.policy_agent import PolicyAgent


class WithFrozenStatistics(WithAuxiliary):
    """By a slip, the original keeps the warm-up's. So one pass of the target serves a rollout."""

    def rewards(self, rollout: Rollout) -> tf.Tensor:
        target = merge_axes(rollout.extras["target_features"])
        return by_step(self.main.errors(target, transitions(rollout)), rollout.steps)


class FrozenStatisticsPpo(RndPpo):
    def update(self, rollout: Rollout, rng: np.random.Generator) -> dict[str, float | str]:
        minibatches = list(map(self._prepared, self._split(rollout)))
        streams = self.advantages.estimate(rollout, self._raw_bonus(rollout, minibatches))
        return self._optimise(minibatches, streams, rng)


class ActionBalanceColumns(RndColumns):
    def row(self, scalars: Row, collected: Collected, seconds: Seconds) -> Row:
        row = super().row(scalars, collected, seconds)
        row = {name.replace("opt_", "loss/"): row[name] for name in row if name != "rooms"}
        if records := collected.rollout.records:
            # Despite their names, these come after the bonus is scaled to unit length.
            row |= {
                f"rewint_ab_{f.__name__}_unnorm": f(records.bonus)
                for f in (np.mean, np.std, np.max)
            }
        return row


def build_agent(settings: ActionBalanceSettings, spaces: Spaces) -> PolicyAgent:
    policy = parts.build_policy(settings, spaces)
    state_bonus = parts.build_distillation(settings, spaces)
    both = WithFrozenStatistics if settings.ob_stats == "frozen" else WithAuxiliary
    if settings.action_balance_coef is None:
        return PolicyAgent(spaces, policy, both(state_bonus, None))
    action_bonus = ActionBonus(
        state_bonus,
        parts.auxiliary_layers(settings),
        width=settings.width,
        action_channel=settings.array_action,
        taken_only=settings.trained_actions == "taken",
        statistics_move=settings.ob_stats == "running",
    )
    balanced = BalancedPolicy(spaces, policy, action_bonus, settings.action_balance_coef)
    return PolicyAgent(spaces, balanced, both(state_bonus, action_bonus))


def build_loop(
    settings: ActionBalanceSettings, agent: PolicyAgent, envs: VectorEnv, rng: np.random.Generator
) -> OnPolicyLoop:
    learner_class = FrozenStatisticsPpo if settings.ob_stats == "frozen" else RndPpo
    return OnPolicyLoop(
        Collector(envs, agent.policy, settings.nsteps),
        parts.build_learner(settings, agent, learner_class=learner_class),
        parts.build_warm_up(settings, agent, envs),
        ActionBalanceColumns(settings.num_env, settings.nsteps),
        rng,
    )


open_loop = functools.partial(loop_on_workers, build_loop)
