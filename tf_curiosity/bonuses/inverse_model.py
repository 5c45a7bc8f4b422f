"""What ICM, RIDE, E3B and NGU share: an embedding that learns by guessing the action."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus, transitions
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.features.inverse_dynamics import action_loss
from tf_curiosity.networks.embeddings import Embedding, head
from tf_curiosity.networks.inputs import action_size, encode_action
from tf_curiosity.networks.layers import Layers


class InverseModelBonus(Bonus):
    """A subclass makes the `embedding` φ, and then adds the models that read it."""

    embedding: Embedding

    def add_inverse_model(self, layers: Layers, kernels: Sequence[Any], hidden: int = 256) -> None:
        """From φ(o) and φ(o′) to the action."""
        sizes = 2 * self.embedding.size, hidden, action_size(self.action_space)
        self.inverse_model = head(layers, "inverse", sizes, kernels)

    def add_forward_model(self, layers: Layers, kernels: Sequence[Any]) -> None:
        """From φ(o) and the action to φ(o′)."""
        sizes = self.embedding.size + action_size(self.action_space), 256, self.embedding.size
        self.forward_model = head(layers, "forward", sizes, kernels)

    def observe(self, observations: np.ndarray) -> None:
        self.embedding.observe(observations)

    def embed(self, observation: Any, action: Any, next_observation: Any) -> list[tf.Tensor]:
        """φ(o), the action as networks read it, and φ(o′)."""
        both = self.embedding(tf.concat([observation, next_observation], axis=0))
        features, next_features = tf.split(both, 2)
        return [features, encode_action(self.action_space, action), next_features]

    def training_loss(self, rollout: Rollout) -> tf.Tensor:
        return tf.reduce_mean(self.step_loss(*self.embed(*transitions(rollout))))

    def step_loss(self, features: tf.Tensor, action: tf.Tensor, following: tf.Tensor) -> tf.Tensor:
        """[N], from what `embed` gives."""
        guess = self.inverse_model(tf.concat([features, following], axis=-1))
        return action_loss(self.action_space, action, guess)
