"""The intrinsic curiosity module (Pathak et al., 2017)."""

from typing import Any

import tensorflow as tf

from tf_curiosity.bonuses.inverse_model import InverseModelBonus
from tf_curiosity.errors import check_range
from tf_curiosity.networks.embeddings import Embedding, elu_trunk
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Encoder, Layers, UnitColumns

_AUTHORS_FEATURES = 288  # Their factor on the mean, whatever the trunk gives.
_LOSS_WEIGHT = 10.0


class IcmBonus(InverseModelBonus):
    """The error in predicting φ(o′) from φ(o) and the action.

    φ learns from that error, with the weight `forward_loss_wt`, and from guessing the action.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        *,
        forward_loss_wt: float = 0.2,
        trunk: str = "auto",
        encoder: Encoder | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(observation_space, action_space)
        check_range("forward_loss_wt", forward_loss_wt, 0, 1)
        self.forward_loss_wt = forward_loss_wt
        observations, layers = ObservationFormat(observation_space), Layers(seed)
        body = elu_trunk(layers, observations, trunk, encoder, pad_both_sides=False)
        self.embedding, kernels = Embedding(observations, body), [UnitColumns(0.01)] * 2
        self.add_forward_model(layers, kernels)
        self.add_inverse_model(layers, kernels)

    def call(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor
    ) -> tf.Tensor:
        return self._surprise(*self.embed(observation, action, next_observation))

    def step_loss(self, features: tf.Tensor, action: tf.Tensor, following: tf.Tensor) -> tf.Tensor:
        inverse, weight = super().step_loss(features, action, following), self.forward_loss_wt
        # Unlike in `CuriosityBonus`, nothing stops this term's gradient on its way to φ.
        forward = self._surprise(features, action, following)
        return _LOSS_WEIGHT * ((1 - weight) * inverse + weight * forward)

    def _surprise(self, features: tf.Tensor, action: tf.Tensor, following: tf.Tensor) -> tf.Tensor:
        prediction = self.forward_model(tf.concat([features, action], axis=-1))
        return 0.5 * _AUTHORS_FEATURES * tf.reduce_mean(tf.square(prediction - following), axis=-1)
