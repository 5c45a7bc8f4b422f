"""State entropy through a random encoder (Seo et al., 2021)."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.errors import check_choice, check_range
from tf_curiosity.maths.moments import Moments
from tf_curiosity.networks.convolution import Conv2D
from tf_curiosity.networks.embeddings import Embedding, dense_layers, is_grid
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Encoder, Layers
from tf_curiosity.networks.torch_starts import torch_default

# The authors' two programs: the neighbours beside a point itself, and the points stored.
_FORMS = {"grid": (4, 10_000), "pixels": (3, 100_000)}
_QUERIES_AT_ONCE = 256


class Re3Bonus(Bonus):
    """The distance d from o to its neighbours among the latest `capacity`, in random features.

    With σ the running deviation of d, the `form` "grid" gives ln(1 + d / σ), where d is the mean
    over o itself and its `k` nearest. "pixels" gives d / σ of the k-th nearest. "auto" is the
    first, but for pictures that are no grids.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        *,
        form: str = "auto",
        k: int | None = None,
        capacity: int | None = None,
        encoder: Encoder | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(observation_space, action_space)
        check_choice("form", form, ("auto", *_FORMS))
        observations = ObservationFormat(observation_space)
        has_pixels = observations.is_picture and not is_grid(observations)
        self.form = form if form != "auto" else "pixels" if has_pixels else "grid"
        self.k = _FORMS[self.form][0] if k is None else k
        self.capacity = _FORMS[self.form][1] if capacity is None else capacity
        check_range("k", self.k, 1, 1000)
        check_range("capacity", self.capacity, self.k + 1, 10**7)
        body = [encoder()] if encoder else _random_layers(Layers(seed), observations)
        self.embedding = Embedding(observations, body, raw_codes=True, fixed=True)

    def call(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor
    ) -> tf.Tensor:
        return self.embedding(observation)

    def start_life(self) -> dict[str, Any]:
        return {"store": np.zeros((0, self.embedding.size), "f"), "moments": list(Moments.prior())}

    def lifelong_rewards(self, memory: Any, scores: np.ndarray) -> np.ndarray:
        points = scores.swapaxes(0, 1).reshape(-1, self.embedding.size)  # the oldest first
        store = np.concatenate([memory["store"], points])[-max(self.capacity, len(points)) :]
        nearest = _nearest(points, store, min(self.k + 1, len(store)))
        distances = nearest.mean(axis=1) if self.form == "grid" else nearest.max(axis=1)
        batch = Moments.of(distances)
        unbiased = batch._replace(var=batch.var * batch.size / max(batch.size - 1, 1))
        moments = Moments(*memory["moments"]).merge(unbiased)
        memory.update(store=store, moments=list(map(np.asarray, moments)))
        scaled = distances.reshape(-1, len(scores)).T / np.sqrt(moments.var)
        return np.log1p(scaled) if self.form == "grid" else scaled


def _nearest(points: np.ndarray, store: np.ndarray, count: int) -> np.ndarray:
    """The `count` smallest distances from each point, [N, count]."""
    _, firsts, places = np.unique(
        points.view(f"V{points[0].nbytes}"), return_index=True, return_inverse=True
    )  # A grid's views often repeat.
    centred = store - (centre := store.mean(axis=0))
    stored, halves, parts = tf.constant(centred), 0.5 * np.einsum("ij,ij->i", centred, centred), []
    for part in np.array_split(points[firsts], -(-len(firsts) // _QUERIES_AT_ONCE)):
        closeness = tf.matmul(part - centre, stored, transpose_b=True) - halves
        neighbours = store[tf.math.top_k(closeness, count).indices]
        parts.append(np.linalg.norm(neighbours - part[:, None], axis=-1))  # so that 0 is exact
    return np.concatenate(parts)[places.ravel()]


def _random_layers(layers: Layers, observations: ObservationFormat) -> list[keras.Layer]:
    def convolution(index: int, inputs: int, filters: int, size: int, stride: int = 1) -> Conv2D:
        named = layers.named(f"conv_{index}", **torch_default(inputs * size**2))
        return Conv2D(filters, size, stride, "valid", "channels_last", activation="relu", **named)

    *sides, depth = observations.shape
    if is_grid(observations) and min(sides) >= 7:
        pool = keras.layers.MaxPooling2D(2, data_format="channels_last")
        return [
            convolution(0, depth, 16, 2),
            pool,
            convolution(1, 16, 32, 2),
            convolution(2, 32, 64, 2),
        ]
    if not sides or min(sides) < 15:  # The authors have no encoder that fits.
        return [keras.layers.Flatten(), *dense_layers(layers, (128, 64))]
    body = [convolution(0, depth, 32, 3, 2), *(convolution(i, 32, 32, 3) for i in (1, 2, 3))]
    fan_in = 32 * np.prod([(side - 1) // 2 - 6 for side in sides])
    body += [keras.layers.Flatten(), layers.dense("dense", 50, **torch_default(int(fan_in)))]
    norm = keras.layers.LayerNormalization(epsilon=1e-5, name="norm")
    return [*body, norm, keras.layers.Activation("tanh")]
