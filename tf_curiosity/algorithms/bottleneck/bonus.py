"""A reward for what a frame tells about the game's return."""

from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

from tf_curiosity.bonuses.bonus import Bonus, transitions
from tf_curiosity.execution.losses import Loss, differentiate
from tf_curiosity.execution.slices import map_rollout
from tf_curiosity.execution.statistics import observe_sequences
from tf_curiosity.execution.subsets import draw_weights, weighted_mean
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks.distillation import frame_layers
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Layers, orthogonal
from tf_curiosity.networks.normaliser import FrameNormaliser
from tf_curiosity.networks.stack import StackGroup
from tf_curiosity.networks.tensors import Tensors, by_step, merge_axes

_CODE_SIZE = 64
_REWARDS_TO_FADE_IN = 1000


class Code(NamedTuple):
    """A normal distribution, [N, 64] each."""

    mean: tf.Tensor
    std: tf.Tensor

    def sample(self, noise: tf.Tensor) -> tf.Tensor:
        return self.mean + self.std * noise

    def divergence(self) -> tf.Tensor:
        """From the standard normal. tfp's would lack the original's epsilon."""
        variance = tf.square(self.std)
        terms = tf.square(self.mean) + variance - tf.math.log(variance + 1e-8) - 1
        return 0.5 * tf.reduce_sum(terms, axis=-1)


class RewardCounter(keras.Layer):
    """The rewards so far, for each environment."""

    def __init__(self, trainable: bool) -> None:
        super().__init__(name="counter")
        self.count = self.add_weight((), "zeros", trainable=trainable, name="count")
        self.of_last_step = self.add_weight((), "zeros", trainable=False, name="of_last_step")

    def add(self, rewards: np.ndarray) -> None:
        # As in the original, the rewards of a rollout's last step count again in the next.
        additions = np.count_nonzero(rewards) + int(self.of_last_step.numpy())
        self.of_last_step.assign(np.count_nonzero(rewards[:, -1]))
        terms = [self.count.numpy(), *[1 / len(rewards)] * additions]
        self.count.assign(np.cumsum(terms, dtype=np.float32)[-1])  # with the original's rounding


class BottleneckBonus(Bonus):
    """A code of the next frame learns to predict the return while it is pulled to a prior.

    The reward is its divergence from that prior. With `use_sched`, the prediction's loss fades in
    as the game pays rewards.
    """

    def __init__(
        self,
        observation_space: Box | Discrete,
        action_space: Box | Discrete,
        *,
        width: int,
        proportion: float,
        stacked_frames: bool,
        beta: float,
        use_sched: bool,
        trains_counter: bool,
        seed: int,
    ) -> None:
        super().__init__(observation_space, action_space)
        self._proportion, self._beta, self._use_sched = proportion, beta, use_sched
        observations, layers = ObservationFormat(observation_space), Layers(seed, orthogonal())
        self.normaliser = FrameNormaliser(observations, stacked_frames)
        self.counter = RewardCounter(trainable=use_sched and trains_counter)
        *first, last = frame_layers(layers, observations, width)
        self.encoder, self.last = StackGroup(first), last
        self.mean = layers.dense("fc_mu", _CODE_SIZE)
        self.std = layers.dense("fc_sigma", _CODE_SIZE, "softplus")
        self.value = layers.dense("value", 1)
        self.value(self.encode(observations.blank()).mean)  # This makes the variables.

    def feature_map(self, observation: tf.Tensor) -> tf.Tensor:
        return self.encoder(self.normaliser.frame(observation))

    def code(self, feature_map: tf.Tensor) -> Code:
        features = self.last(feature_map)
        return Code(self.mean(features), self.std(features))

    def encode(self, observation: tf.Tensor) -> Code:
        return self.code(self.feature_map(observation))

    def call(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor
    ) -> tf.Tensor:
        return self.encode(next_observation).divergence()

    def observe(self, observations: np.ndarray) -> None:
        self.normaliser.observe(observations)

    def observe_rollout(self, rollout: Rollout) -> None:
        observe_sequences(self.normaliser, rollout.observations)
        self.counter.add(rollout.rewards)

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, np.ndarray]:
        return {
            "weights": draw_weights(rng, shape, self._proportion),
            "noise": rng.standard_normal((*shape, _CODE_SIZE), np.float32),
        }

    def training_loss(self, rollout: Rollout) -> tf.Tensor:
        # With no lower limit: a trainable counter can fall below 0, which maximises the error.
        fade = tf.minimum(self.counter.count / _REWARDS_TO_FADE_IN, 1) if self._use_sched else 1.0

        def losses(observation: tf.Tensor, noise: tf.Tensor, returns: tf.Tensor) -> tf.Tensor:
            code = self.encode(observation)
            errors = returns - self.value(code.sample(noise))[:, 0]
            return fade * tf.square(errors) + self._beta * code.divergence()

        # As in the original, the next frame predicts the return of the present one.
        weights, noise = (merge_axes(rollout.extras[name]) for name in ("weights", "noise"))
        frames = transitions(rollout).next_observation
        return weighted_mean(losses, weights, frames, noise, merge_axes(rollout.returns)[:, 1])

    def losses_on(self, minibatch: Rollout) -> dict[str, Loss]:
        return {"auxloss": differentiate(self.training_loss, self, minibatch, self._proportion)}

    def diagnostics(self, minibatch: Rollout) -> Tensors:
        def codes(part: Rollout) -> Code:
            code = self.encode(transitions(part).next_observation)
            return Code(*(by_step(each, part.steps) for each in code))

        code = map_rollout(codes, minibatch)
        return {
            "featvar": tf.reduce_mean(code.std),
            "maxfeat": tf.reduce_max(tf.abs(code.sample(minibatch.extras["noise"]))),
        }
