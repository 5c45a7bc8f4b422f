"""A policy that leans towards the actions whose outcome its predictor knows least."""

from typing import Any, NamedTuple

import tensorflow as tf

from tf_curiosity.algorithms.action_balance.action_bonus import ActionBonus
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.execution.slices import map_rollout
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks.tensors import Tensors, by_step, merge_axes
from tf_curiosity.policies.policy import Policy, PolicyOutput


class ActionRecords(NamedTuple):
    targets: Any  # [E, T, actions, 512]
    bonus: Any  # [E, T, actions], of unit length


class BalancedPolicy(Policy):
    """These logits are the policy everywhere, so an update's ratio moves with the predictor too."""

    def __init__(self, spaces: Spaces, raw: Policy, bonus: ActionBonus, coefficient: float) -> None:
        super().__init__(spaces, raw.head)
        self.raw, self._coefficient = raw, coefficient
        self.value_names, self.state_size = raw.value_names, raw.state_size
        self.recurrent = raw.recurrent
        self._targets, self._errors = bonus.targets, bonus.errors  # Its variables are not ours.
        self._targets_of = bonus.targets_of

    def call(
        self, observations: tf.Tensor, news: tf.Tensor, state: tf.Tensor, inputs: Tensors
    ) -> PolicyOutput:
        raw, values, state, _ = self.raw(observations, news, state, inputs)
        steps, rows = news.shape[1], merge_axes(observations)
        targets = inputs.get("targets")
        targets = self._targets(rows) if targets is None else merge_axes(targets)
        bonus = by_step(tf.math.l2_normalize(self._errors(rows, targets), -1, 1e-12), steps)
        logits = raw.logits_parameter() + self._coefficient * tf.stop_gradient(bonus)
        records = ActionRecords(by_step(targets, steps), bonus)
        return PolicyOutput(self.head.distribution(logits), values, state, records)

    def on_rollout(self, rollout: Rollout) -> PolicyOutput:
        return super().on_rollout(rollout._replace(inputs={"targets": self._targets_of(rollout)}))

    def diagnostics(self, minibatch: Rollout) -> Tensors:
        def terms(part: Rollout) -> Tensors:
            output = self.on_rollout(part)
            bonus = output.records.bonus
            raw = output.distribution.logits_parameter() - self._coefficient * bonus
            return {
                "entropy_ab": self.head.distribution(bonus).entropy(),
                "logits_raw_min": tf.reduce_min(raw, axis=-1),
                "logits_raw_max": tf.reduce_max(raw, axis=-1),
                "logits_raw_mean": tf.reduce_mean(raw, axis=-1),
            }

        return {name: tf.reduce_mean(x) for name, x in map_rollout(terms, minibatch).items()}
