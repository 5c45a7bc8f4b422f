"""The error in predicting a fixed random network's features of the next observation."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

from tf_curiosity.bonuses.bonus import Bonus, transitions
from tf_curiosity.errors import check_range
from tf_curiosity.networks.inputs import ObservationFormat, encode_action
from tf_curiosity.networks.layers import OrthogonalLayers, leaky_relu
from tf_curiosity.networks.normaliser import RunningNormaliser
from tf_curiosity.networks.slices import by_step, merge_axes
from tf_curiosity.rollout import Rollout

_FEATURES = 512
# oneDNN compiles and keeps kernels for every batch size that it meets, so let it meet few.
_BATCH_MULTIPLE = 8


class RndBonus(Bonus):
    """Random network distillation: the predictor sees the very frame that the target sees.

    `width` multiplies the sizes of the hidden layers. The predictor trains on a random
    `proportion` of the steps. With `stacked_frames`, only the newest channel counts as the frame.
    """

    def __init__(
        self,
        observation_space: Box | Discrete,
        action_space: Box | Discrete,
        *,
        width: int = 2,
        proportion: float = 1.0,
        stacked_frames: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__(observation_space, action_space)
        check_range("width", width, 1, 64)
        check_range("proportion", proportion, 0, 1)
        self.share_trained_on, self.format = proportion, ObservationFormat(observation_space)
        *sides, channels = self.format.shape
        self.frame_channels = 1 if stacked_frames else channels
        self.normaliser = RunningNormaliser((*sides, self.frame_channels), clip=5.0)

        layers = OrthogonalLayers(seed)
        target = _encoder(layers, self.format, ("c1r", "c2r", "c3r"), width)
        self.target = keras.Sequential([*target, layers.dense("fc1r", _FEATURES)], name="target")
        predictor = _encoder(layers, self.format, ("c1rp_pred", "c2rp_pred", "c3rp_pred"), width)
        self.predictor_trunk = keras.Sequential(predictor, name="predictor")
        self.predictor_head = [
            layers.dense("fc1r_hat1_pred", 256 * width, tf.nn.relu),
            layers.dense("fc1r_hat2_pred", 256 * width, tf.nn.relu),
            layers.dense("fc1r_hat3_pred", _FEATURES),
        ]
        self.make_variables()
        self.target.trainable = False

    def call(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor
    ) -> tf.Tensor:
        next_frame = self._newest_frame(next_observation)
        return _error(self.target(next_frame), self._predict(observation, action, next_frame))

    def observe(self, observations: np.ndarray) -> None:
        self.normaliser.update(np.asarray(self._raw_frame(observations)))

    def prepare(self, rollout: Rollout) -> dict[str, tf.Tensor]:
        # Not the features behind the rewards: the statistics have moved since then.
        features = self.target(self._newest_frame(transitions(rollout).next_observation))
        return {"target_features": by_step(features, rollout.steps)}

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, np.ndarray]:
        """Weights that turn a mean over all steps into the mean over a random subset."""
        mask = rng.random(shape, np.float32) < self.share_trained_on
        return {"predictor_weights": (mask * mask.size / max(mask.sum(), 1)).astype(np.float32)}

    def training_loss(self, rollout: Rollout) -> tf.Tensor:
        weights = merge_axes(rollout.extras["predictor_weights"])
        kept = _nonzero_padded(weights)
        observation, action, next_observation = (tf.gather(x, kept) for x in transitions(rollout))
        target = tf.gather(merge_axes(rollout.extras["target_features"]), kept)
        prediction = self._predict(observation, action, self._newest_frame(next_observation))
        errors = _error(target, prediction)
        return tf.reduce_sum(tf.gather(weights, kept) * errors) / tf.cast(
            tf.size(weights), tf.float32
        )

    def diagnostics(self, minibatch: Rollout) -> dict[str, tf.Tensor]:
        features = merge_axes(minibatch.extras["target_features"])
        return {
            "featvar": tf.reduce_mean(tf.math.reduce_variance(features, axis=0)),
            "maxfeat": tf.reduce_max(tf.abs(features)),
        }

    def _newest_frame(self, observation: tf.Tensor) -> tf.Tensor:
        return self.normaliser(self._raw_frame(observation))

    def _raw_frame(self, observation: Any) -> Any:
        return self.format.arrange(observation)[..., -self.frame_channels :]

    def _predict(
        self, observation: tf.Tensor, action: tf.Tensor, next_frame: tf.Tensor
    ) -> tf.Tensor:
        hidden = self.predictor_trunk(next_frame)
        for layer in self.predictor_head:
            hidden = layer(hidden)
        return hidden


class RndDynamicsBonus(RndBonus):
    """The RND paper's control: the predictor sees only the observation before, and the action."""

    def _predict(
        self, observation: tf.Tensor, action: tf.Tensor, next_frame: tf.Tensor
    ) -> tf.Tensor:
        hidden = self.predictor_trunk(self.normaliser(self.format.arrange(observation)))
        action = encode_action(self.action_space, action)
        for layer in self.predictor_head:
            hidden = layer(tf.concat([hidden, action], axis=-1))
        return hidden


def _encoder(
    layers: OrthogonalLayers, observations: ObservationFormat, names: Sequence[str], width: int
) -> list[keras.Layer]:
    if observations.is_picture:
        filters = 16 * width, 32 * width, 32 * width
        return layers.convolutions(observations.shape, names, filters, leaky_relu)
    return [layers.dense(name, 64 * width, leaky_relu) for name in ("hidden", "hidden_1")]


def _error(target: tf.Tensor, prediction: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.square(target - prediction), axis=-1)


def _nonzero_padded(weights: tf.Tensor) -> tf.Tensor:
    """Indices of the positive weights, and of enough zero ones to fill a round batch."""
    count = tf.maximum(tf.math.count_nonzero(weights, dtype=tf.int32), 1)
    padded = tf.minimum(count + -count % _BATCH_MULTIPLE, tf.size(weights))
    return tf.math.top_k(weights, padded).indices
