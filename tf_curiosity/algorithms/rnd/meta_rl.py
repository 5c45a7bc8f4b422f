"""The fork that shows the policy its previous action and reward."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks.inputs import action_dtype, encode_action
from tf_curiosity.networks.tensors import Tensors, merge_axes
from tf_curiosity.policies.dual_value import DualValuePolicy
from tf_curiosity.training.tracker import Arrays, Tracker


class LegacyPolicy(DualValuePolicy):
    """Both inputs join the picture's features, and so come before the GRU."""

    def input_specs(self) -> dict[str, tf.TensorSpec]:
        space = self.head.space
        return {
            "previous_action": tf.TensorSpec((None, *space.shape), action_dtype(space)),
            "previous_reward": tf.TensorSpec((None,), tf.float32),
        }

    def _further_features(self, news: tf.Tensor, inputs: Tensors) -> list[tf.Tensor]:
        action = encode_action(self.head.space, merge_axes(inputs["previous_action"]))
        return [action, tf.reshape(inputs["previous_reward"], (-1, 1))]


class AlignedPolicy(LegacyPolicy):
    """An episode's first observation has no previous step, and gets zeros."""

    def reads_news(self) -> bool:
        return True

    def _further_features(self, news: tf.Tensor, inputs: Tensors) -> list[tf.Tensor]:
        keep = 1 - tf.reshape(news, (-1, 1))
        return [keep * each for each in super()._further_features(news, inputs)]


class PreviousStep(Tracker):
    """Carries the last rollout's actions and rewards. An update sees what acting saw."""

    def __init__(self, shape: tuple[int, int], action_space: Any) -> None:
        actions = np.zeros((*shape, *action_space.shape), action_dtype(action_space))
        super().__init__(actions=actions, rewards=np.zeros(shape, np.float32))

    def inputs(self, rollout: Rollout, rows: slice, t: int) -> Arrays:
        source = rollout._asdict() if t else self.carried
        return {
            "previous_action": source["actions"][rows, t - 1],
            "previous_reward": source["rewards"][rows, t - 1],
        }

    def finish(self, rollout: Rollout, rng: np.random.Generator) -> Rollout:
        self.carried = {"actions": rollout.actions, "rewards": rollout.rewards}
        return rollout


class LegacyPreviousStep(PreviousStep):
    """Acting sees a reward that is a rollout old, and an update the very step that it scores."""

    def inputs(self, rollout: Rollout, rows: slice, t: int) -> Arrays:
        stale = self.carried["rewards"][rows, t - 1]
        return super().inputs(rollout, rows, t) | {"previous_reward": stale}

    def finish(self, rollout: Rollout, rng: np.random.Generator) -> Rollout:
        inputs = {"previous_action": rollout.actions, "previous_reward": rollout.rewards}
        return super().finish(rollout, rng)._replace(inputs=inputs)
