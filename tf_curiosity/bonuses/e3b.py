"""Exploration via elliptical episodic bonuses (Henaff et al., 2022)."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.inverse_model import InverseModelBonus
from tf_curiosity.errors import check_range
from tf_curiosity.networks.embeddings import Embedding, elu_trunk
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Encoder, Layers, orthogonal


class E3bBonus(InverseModelBonus):
    """φ(o)ᵀ C⁻¹ φ(o), where C is `ridge` · I plus φ φᵀ of the episode's earlier observations.

    φ learns by guessing the action. As in the authors' code, o is the observation before the
    action, and an episode's first step earns 0.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        *,
        ridge: float = 0.1,
        trunk: str = "auto",
        encoder: Encoder | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(observation_space, action_space)
        check_range("ridge", ridge, 1e-6)
        observations, layers = ObservationFormat(observation_space), Layers(seed, orthogonal())
        self.embedding = Embedding(observations, elu_trunk(layers, observations, trunk, encoder))
        check_range("the number of features", self.embedding.size, 1, 4096)
        self.add_inverse_model(layers, (orthogonal(), orthogonal(1.0)))
        self.ridge = ridge

    def call(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor
    ) -> tf.Tensor:
        return self.embedding(observation)

    def start_episode(self, observation: np.ndarray) -> dict[str, Any]:
        return {"inverse": np.eye(self.embedding.size, dtype="f") / self.ridge, "is_first": True}

    def episodic_reward(
        self, memory: Any, observation: Any, action: Any, next_observation: Any, score: Any
    ) -> float:
        direction = memory["inverse"] @ score
        bonus = max(score @ direction, 0)  # Only rounding makes it less.
        direction /= np.sqrt(1 + bonus)
        memory["inverse"] -= np.dot(direction[:, None], direction[None])  # Sherman and Morrison
        return 0.0 if memory.pop("is_first", False) else bonus
