"""Rewarding impact-driven exploration (Raileanu and Rocktäschel, 2020)."""

from typing import Any

import tensorflow as tf

from tf_curiosity.bonuses.combined import Combined
from tf_curiosity.bonuses.counts import CountsBonus
from tf_curiosity.bonuses.inverse_model import InverseModelBonus
from tf_curiosity.errors import check_range
from tf_curiosity.networks.embeddings import Embedding, elu_trunk, norm
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Encoder, Layers, orthogonal


class Impact(InverseModelBonus):
    """‖φ(o′) − φ(o)‖, where φ learns from a forward and an inverse model."""

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        forward_loss_coef: float,
        inverse_loss_coef: float,
        trunk: str,
        encoder: Encoder | None,
        seed: int,
    ) -> None:
        super().__init__(observation_space, action_space)
        check_range("forward_loss_coef", forward_loss_coef, 0)
        check_range("inverse_loss_coef", inverse_loss_coef, 0)
        self.forward_loss_coef, self.inverse_loss_coef = forward_loss_coef, inverse_loss_coef
        observations, layers = ObservationFormat(observation_space), Layers(seed, orthogonal())
        self.embedding = Embedding(observations, elu_trunk(layers, observations, trunk, encoder))
        kernels = orthogonal(), orthogonal(1.0)
        self.add_forward_model(layers, kernels)
        self.add_inverse_model(layers, kernels)

    def call(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor
    ) -> tf.Tensor:
        features, _, following = self.embed(observation, action, next_observation)
        return norm(following - features)

    def step_loss(self, features: tf.Tensor, action: tf.Tensor, following: tf.Tensor) -> tf.Tensor:
        forward = norm(self.forward_model(tf.concat([features, action], axis=-1)) - following)
        inverse = super().step_loss(features, action, following)
        return self.forward_loss_coef * forward + self.inverse_loss_coef * inverse


class RideBonus(Combined):
    """‖φ(o′) − φ(o)‖ / √N(o′). `counts` are the options of the `CountsBonus` that gives N."""

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        *,
        forward_loss_coef: float = 10.0,
        inverse_loss_coef: float = 0.1,
        trunk: str = "auto",
        encoder: Encoder | None = None,
        seed: int = 0,
        **counts: Any,
    ) -> None:
        spaces = observation_space, action_space
        impact = Impact(*spaces, forward_loss_coef, inverse_loss_coef, trunk, encoder, seed)
        super().__init__("*", impact, CountsBonus(*spaces, **counts))
