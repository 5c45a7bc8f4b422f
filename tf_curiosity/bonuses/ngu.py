"""The reward of Never Give Up (Badia et al., 2020), with the episodic part as rlax has it."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.combined import Combined
from tf_curiosity.bonuses.distillation import RndBonus
from tf_curiosity.bonuses.inverse_model import InverseModelBonus
from tf_curiosity.errors import check_range
from tf_curiosity.maths.moments import Moments
from tf_curiosity.networks.distillation import frame_layers
from tf_curiosity.networks.embeddings import Embedding
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Encoder, Layers, orthogonal

_FEATURES, _CAPACITY = 32, 30_000
_PSEUDO_COUNT, _CLUSTER_DISTANCE, _KERNEL_EPSILON, _MAX_SIMILARITY = 1e-3, 8e-3, 1e-4, 8.0
_MAX_MODULATION = 5.0


class EpisodicNovelty(InverseModelBonus):
    """1 / √(how like φ(o′) its `k` nearest are in this episode). φ learns to guess the action."""

    def __init__(
        self, observation_space: Any, action_space: Any, k: int, encoder: Encoder | None, seed: int
    ) -> None:
        super().__init__(observation_space, action_space)
        check_range("k", k, 1, 1000)
        observations, layers = ObservationFormat(observation_space), Layers(seed, orthogonal())
        body = frame_layers(layers, observations, 2, encoder, activation="relu")
        self.embedding = Embedding(observations, [*body, layers.dense("dense", _FEATURES, "relu")])
        self.add_inverse_model(layers, (orthogonal(), orthogonal(1.0)), hidden=128)
        self.k = k

    def call(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor
    ) -> tf.Tensor:
        return tf.stack(self.embed(observation, action, next_observation)[::2], axis=1)

    def start_episode(self, observation: np.ndarray) -> dict[str, Any]:
        """As in rlax, zeros stand in until there are k neighbours."""
        return {"ring": np.zeros((self.k, _FEATURES), np.float32), "count": 0}

    def episodic_reward(
        self, memory: Any, observation: Any, action: Any, next_observation: Any, score: Any
    ) -> Any:
        """The k smallest squared distances, which `lifelong_rewards` makes a reward of."""
        if not memory["count"]:
            _store(memory, score[0])
        differences = memory["ring"][: max(memory["count"], self.k)] - score[1]
        _store(memory, score[1])
        return np.partition(np.einsum("ij,ij->i", differences, differences), self.k - 1)[: self.k]

    def start_life(self) -> dict[str, float]:
        return {"sum": 0.0, "count": 0}

    def lifelong_rewards(self, memory: Any, scores: np.ndarray) -> np.ndarray:
        envs, steps, k = scores.shape
        sums = memory["sum"] + np.cumsum(scores.sum(axis=(0, 2), dtype=float))
        counts = memory["count"] + envs * k * np.arange(1, steps + 1)
        memory.update(sum=float(sums[-1]), count=int(counts[-1]))
        # The paper's mean. By a slip of sign, rlax divides by that less the pseudo-count.
        mean = np.maximum(sums / counts, 1e-30)[:, None]
        distances = np.maximum(scores / mean - _CLUSTER_DISTANCE, 0)
        kernel = _KERNEL_EPSILON / (distances + _KERNEL_EPSILON)
        similarity = np.sqrt(kernel.sum(axis=-1)) + _PSEUDO_COUNT
        return np.where(similarity > _MAX_SIMILARITY, 0, 1 / similarity)


def _store(memory: dict[str, Any], features: np.ndarray) -> None:
    ring, place = memory["ring"], memory["count"] % _CAPACITY
    if place == len(ring):  # It grows as needed, as most episodes are short.
        memory["ring"] = ring = np.concatenate([ring, np.zeros_like(ring)])[:_CAPACITY]
    ring[place] = features
    memory["count"] += 1


class LifelongModulator(RndBonus):
    """1 plus RND's error in running deviations above its running mean, from 1 to 5."""

    def start_life(self) -> dict[str, Any]:
        return {"moments": list(map(np.array, (0.0, 0.0, 0.0)))}

    def lifelong_rewards(self, memory: Any, scores: np.ndarray) -> np.ndarray:
        moments = Moments(*memory["moments"]).merge(Moments.of(scores.ravel()))
        memory["moments"] = list(map(np.asarray, moments))
        standardised = (scores - moments.mean) / np.sqrt(moments.var + 1e-30)
        return np.clip(1 + standardised, 1, _MAX_MODULATION)


class NguBonus(Combined):
    """Episodic novelty by `k` nearest neighbours, times a factor from an `RndBonus` of `width`."""

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        *,
        k: int = 10,
        width: int = 2,
        stacked_frames: bool = False,
        encoder: Encoder | None = None,
        seed: int = 0,
    ) -> None:
        spaces = observation_space, action_space
        modulator = LifelongModulator(
            *spaces, width=width, stacked_frames=stacked_frames, encoder=encoder, seed=seed + 1
        )
        super().__init__("*", EpisodicNovelty(*spaces, k, encoder, seed), modulator)
