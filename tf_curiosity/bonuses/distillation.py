"""The error in predicting a fixed random network's features of the next frame."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus, transitions
from tf_curiosity.networks.layers import OrthogonalLayers, leaky_relu
from tf_curiosity.networks.normaliser import RunningNormaliser
from tf_curiosity.networks.slices import merge_axes
from tf_curiosity.rollout import Rollout

_FEATURES = 512
# oneDNN compiles and keeps kernels for every batch size that it meets, so let it meet few.
_BATCH_MULTIPLE = 8


class RndBonus(Bonus):
    """Random network distillation: the predictor sees the very frame that the target sees.

    `width` multiplies the sizes of the hidden layers. The predictor trains on a random
    `proportion` of the steps.
    """

    def __init__(
        self,
        observation_shape: tuple[int, ...],
        num_actions: int,
        *,
        width: int,
        proportion: float,
        seed: int,
    ) -> None:
        super().__init__(name="bonus")
        self.num_actions, self.proportion = num_actions, proportion
        layers = OrthogonalLayers(seed)
        self.normaliser = RunningNormaliser((*observation_shape[:2], 1), clip=5.0)
        self.target = keras.Sequential(
            [*_convolutions(layers, ("c1r", "c2r", "c3r"), width), layers.dense("fc1r", _FEATURES)],
            name="target",
        )
        self.predictor_trunk = keras.Sequential(
            _convolutions(layers, ("c1rp_pred", "c2rp_pred", "c3rp_pred"), width), name="predictor"
        )
        self.predictor_head = [
            layers.dense("fc1r_hat1_pred", 256 * width, tf.nn.relu),
            layers.dense("fc1r_hat2_pred", 256 * width, tf.nn.relu),
            layers.dense("fc1r_hat3_pred", _FEATURES),
        ]

        # Keras makes the variables at the first call.
        blank = tf.zeros((1, *observation_shape), tf.uint8)
        self(blank, tf.zeros(1, tf.int32), blank)
        self.target.trainable = False

    def call(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor
    ) -> tf.Tensor:
        next_frame = self._newest_frame(next_observation)
        return _error(self.target(next_frame), self._predict(observation, action, next_frame))

    def observe(self, observations: np.ndarray) -> None:
        self.normaliser.update(observations[..., -1:])

    def prepare(self, rollout: Rollout) -> dict[str, tf.Tensor]:
        # Not the features behind the rewards: the statistics have moved since then.
        features = self.target(self._newest_frame(transitions(rollout).next_observation))
        return {"target_features": tf.reshape(features, (*rollout.actions.shape, _FEATURES))}

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, np.ndarray]:
        """Weights that turn a mean over all steps into the mean over a random subset."""
        mask = rng.random(shape, np.float32) < self.proportion
        return {"predictor_weights": (mask * mask.size / max(mask.sum(), 1)).astype(np.float32)}

    def training_loss(self, rollout: Rollout) -> tf.Tensor:
        weights = merge_axes(rollout.extras["predictor_weights"])
        kept = _nonzero_padded(weights)
        observation, action, next_observation = (tf.gather(x, kept) for x in transitions(rollout))
        target = tf.gather(merge_axes(rollout.extras["target_features"]), kept)
        prediction = self._predict(observation, action, self._newest_frame(next_observation))
        errors = _error(target, prediction)
        return tf.reduce_sum(tf.gather(weights, kept) * errors) / weights.shape[0]

    def diagnostics(self, minibatch: Rollout) -> dict[str, tf.Tensor]:
        features = merge_axes(minibatch.extras["target_features"])
        return {
            "featvar": tf.reduce_mean(tf.math.reduce_variance(features, axis=0)),
            "maxfeat": tf.reduce_max(tf.abs(features)),
        }

    def _newest_frame(self, observation: tf.Tensor) -> tf.Tensor:
        return self.normaliser(observation[..., -1:])

    def _predict(
        self, observation: tf.Tensor, action: tf.Tensor, next_frame: tf.Tensor
    ) -> tf.Tensor:
        hidden = self.predictor_trunk(next_frame)
        for layer in self.predictor_head:
            hidden = layer(hidden)
        return hidden


class DynamicsBonus(RndBonus):
    """The RND paper's control: the predictor sees only the observation before, and the action."""

    def _predict(
        self, observation: tf.Tensor, action: tf.Tensor, next_frame: tf.Tensor
    ) -> tf.Tensor:
        hidden = self.predictor_trunk(self.normaliser(observation))
        one_hot = tf.one_hot(action, self.num_actions)
        for layer in self.predictor_head:
            hidden = layer(tf.concat([hidden, one_hot], axis=-1))
        return hidden


def _convolutions(layers: OrthogonalLayers, names: Sequence[str], width: int) -> list[keras.Layer]:
    return [
        layers.conv(names[0], 16 * width, size=8, stride=4, activation=leaky_relu),
        layers.conv(names[1], 32 * width, size=4, stride=2, activation=leaky_relu),
        layers.conv(names[2], 32 * width, size=3, stride=1, activation=leaky_relu),
        keras.layers.Flatten("channels_last"),
    ]


def _error(target: tf.Tensor, prediction: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.square(target - prediction), axis=-1)


def _nonzero_padded(weights: tf.Tensor) -> tf.Tensor:
    """Indices of the positive weights, and of enough zero ones to fill a round batch."""
    count = tf.maximum(tf.math.count_nonzero(weights, dtype=tf.int32), 1)
    padded = tf.minimum(count + -count % _BATCH_MULTIPLE, weights.shape[0])
    return tf.math.top_k(weights, padded).indices
