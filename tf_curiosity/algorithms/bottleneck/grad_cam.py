"""Grad-CAM (Selvaraju et al., 2017): where in a frame the policy and the bonus look."""

from typing import NamedTuple

import tensorflow as tf

from tf_curiosity.algorithms.bottleneck.bonus import BottleneckBonus
from tf_curiosity.networks.tensors import merge_axes
from tf_curiosity.policies.dual_value import DualValuePolicy


class Saliency(NamedTuple):
    channel_weights: tf.Tensor  # [N, channels]
    maps: tf.Tensor  # [N, rows, columns], over the last convolution's output


def of_policy(
    policy: DualValuePolicy,
    observations: tf.Tensor,
    news: tf.Tensor,
    state: tf.Tensor,
    actions: tf.Tensor,
) -> Saliency:
    """For the logits of `actions` [E, T]. As in the original, its scale shrinks with the batch."""
    trunk = policy.body.trunk
    feature_map = trunk.feature_map(merge_axes(observations))
    with tf.GradientTape() as tape:
        tape.watch(feature_map)
        hidden = policy.body.from_features(trunk.features(feature_map), news, state)
        logits = policy.from_hidden(hidden, news.shape[1]).distribution.logits_parameter()
        objective = tf.reduce_mean(logits * tf.one_hot(actions, logits.shape[-1]))
    return _weigh(feature_map, tape.gradient(objective, feature_map))


def of_bonus(bonus: BottleneckBonus, observations: tf.Tensor) -> Saliency:
    feature_map = bonus.feature_map(observations)
    with tf.GradientTape() as tape:
        tape.watch(feature_map)
        objective = tf.reduce_sum(bonus.code(feature_map).divergence())
    return _weigh(feature_map, tf.abs(tape.gradient(objective, feature_map)))


def _weigh(feature_map: tf.Tensor, gradient: tf.Tensor) -> Saliency:
    weights = tf.reduce_mean(gradient, axis=(1, 2))
    return Saliency(weights, tf.nn.relu(tf.einsum("nrck,nk->nrc", feature_map, weights)))
