"""The error in predicting a fixed random network's features of the next observation."""

import numpy as np
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

from tf_curiosity.bonuses.bonus import Bonus, FlatTransitions, transitions
from tf_curiosity.errors import check_range
from tf_curiosity.execution.losses import Loss, differentiate
from tf_curiosity.execution.statistics import observe_sequences
from tf_curiosity.execution.subsets import draw_weights, weighted_mean
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks.distillation import (
    Predictor,
    describe_features,
    squared_error,
    target_network,
)
from tf_curiosity.networks.inputs import ObservationFormat, encode_action
from tf_curiosity.networks.layers import Encoder, Layers, orthogonal
from tf_curiosity.networks.normaliser import FrameNormaliser
from tf_curiosity.networks.tensors import by_step, merge_axes


class RndBonus(Bonus):
    """Random network distillation: the predictor sees the very frame that the target sees.

    `width` multiplies the sizes of the hidden layers. The predictor trains on a random
    `proportion` of the steps. With `stacked_frames`, only the newest channel counts as the frame.
    An `encoder` makes the layers through which the target and the predictor read a frame.
    """

    def __init__(
        self,
        observation_space: Box | Discrete,
        action_space: Box | Discrete,
        *,
        width: int = 2,
        proportion: float = 1.0,
        stacked_frames: bool = False,
        encoder: Encoder | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(observation_space, action_space)
        check_range("width", width, 1, 64)
        check_range("proportion", proportion, 0, 1)
        self.proportion, self.format = proportion, ObservationFormat(observation_space)
        self.normaliser = FrameNormaliser(self.format, stacked_frames)
        layers = Layers(seed, orthogonal())
        self.target = target_network(layers, self.format, width, encoder)
        self.predictor = Predictor(layers, self.format, width, encoder)
        self.make_variables()

    def call(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor
    ) -> tf.Tensor:
        target = self.target(self.normaliser.frame(next_observation))
        return self.errors(target, FlatTransitions(observation, action, next_observation))

    def errors(self, target: tf.Tensor, batch: FlatTransitions) -> tf.Tensor:
        return squared_error(target, self.predictor(self.normaliser.frame(batch.next_observation)))

    def observe(self, observations: np.ndarray) -> None:
        self.normaliser.observe(observations)

    def observe_rollout(self, rollout: Rollout) -> None:
        if type(self).observe is RndBonus.observe:
            observe_sequences(self.normaliser, rollout.observations)
        else:
            super().observe_rollout(rollout)

    def prepare(self, rollout: Rollout) -> dict[str, tf.Tensor]:
        # Not the features behind the rewards: the statistics have moved since then.
        features = self.target(self.normaliser.frame(transitions(rollout).next_observation))
        return {"target_features": by_step(features, rollout.steps)}

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, np.ndarray]:
        return {"predictor_weights": draw_weights(rng, shape, self.proportion)}

    def training_loss(self, rollout: Rollout) -> tf.Tensor:
        weights = merge_axes(rollout.extras["predictor_weights"])
        target = merge_axes(rollout.extras["target_features"])
        return weighted_mean(self.errors, weights, target, transitions(rollout))

    def losses_on(self, minibatch: Rollout) -> dict[str, Loss]:
        return {"auxloss": differentiate(self.training_loss, self, minibatch, self.proportion)}

    def diagnostics(self, minibatch: Rollout) -> dict[str, tf.Tensor]:
        return describe_features(minibatch.extras["target_features"])

    def make_variables(self) -> None:
        # The loss has no layers of its own. After `self(...)`, Keras would let no subclass add any.
        self.call(*self.blank_transition())


class RndDynamicsBonus(RndBonus):
    """The RND paper's control: the predictor sees only the observation before, and the action."""

    def errors(self, target: tf.Tensor, batch: FlatTransitions) -> tf.Tensor:
        frames = self.normaliser.all_frames(batch.observation)
        action = encode_action(self.action_space, batch.action)
        return squared_error(target, self.predictor(frames, action))
