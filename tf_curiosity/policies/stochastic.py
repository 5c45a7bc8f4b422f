"""garage's stochastic policies. Their `options` are those of `Mlp` or `GaussianMlp`."""

import math
from typing import Any, NamedTuple

import keras
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

from tf_curiosity.envs.spaces import Spaces, summarise
from tf_curiosity.errors import UserError
from tf_curiosity.networks.distributions import Distribution
from tf_curiosity.networks.gaussian_mlp import GaussianMlp
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Seed
from tf_curiosity.networks.mlp import Mlp, as_vectors
from tf_curiosity.networks.model import Model
from tf_curiosity.policies.heads import ActionHead, CategoricalHead, NormalHead

_DEFAULT_NAMES = "CategoricalMLPPolicy", "GaussianMLPPolicy", "GaussianMLPTaskEmbeddingPolicy"


class StochasticPolicy(Model):
    """From raw observations to a distribution. Its `name` starts its log columns."""

    def __init__(
        self, env_spec: Spaces, name: str, discrete: bool, options: dict[str, Any]
    ) -> None:
        self.spaces_summary = summarise(env_spec)
        if not isinstance(env_spec.action_space, Discrete if discrete else Box):
            other = "GaussianMLPPolicy" if discrete else "CategoricalMLPPolicy"
            actions = self.spaces_summary["actions"]
            raise UserError(f"{type(self).__name__} cannot act in {actions}; use {other}.")
        super().__init__(name=name)
        self.options = options | {"name": None if name in _DEFAULT_NAMES else name}
        self._observations = ObservationFormat(env_spec.observation_space)
        self.feature_size = math.prod(self._observations.shape)
        self.head: ActionHead = (CategoricalHead if discrete else NormalHead)(env_spec.action_space)

    def call(self, observations: tf.Tensor) -> Distribution:
        return self.from_features(self.features(observations))

    def features(self, observations: tf.Tensor) -> tf.Tensor:
        """Flat and float32: the form in which garage stores observations, and pads them."""
        return as_vectors(self._observations, observations)

    def from_features(self, features: tf.Tensor) -> Distribution:
        raise NotImplementedError


class CategoricalMLPPolicy(StochasticPolicy):
    def __init__(
        self,
        env_spec: Spaces,
        *,
        name: str = "CategoricalMLPPolicy",
        seed: Seed = None,
        output_nonlinearity: Any = "softmax",
        **options: Any,
    ) -> None:
        if output_nonlinearity not in ("softmax", tf.nn.softmax, keras.activations.softmax):
            raise UserError("a categorical policy's output_nonlinearity is softmax; leave it out.")
        options = {"hidden_sizes": (32, 32), "hidden_nonlinearity": "tanh"} | options
        super().__init__(env_spec, name, True, options)
        self.mlp = Mlp("mlp", self.head.size, seed, **options)
        self(self._observations.blank())

    def from_features(self, features: tf.Tensor) -> Distribution:
        return self.head.distribution(self.mlp(features))


class GaussianMLPPolicy(StochasticPolicy):
    """Its actions are neither scaled nor clipped: `normalize` and the task do that."""

    def __init__(
        self,
        env_spec: Spaces,
        *,
        name: str = "GaussianMLPPolicy",
        seed: Seed = None,
        **options: Any,
    ) -> None:
        super().__init__(env_spec, name, False, options)
        self.gaussian = GaussianMlp(self.head.size, seed, **options)
        self(self._observations.blank())

    def from_features(self, features: tf.Tensor) -> Distribution:
        return self.gaussian(features)


class EmbeddingSpec(NamedTuple):
    input_size: int
    latent_length: int


class GaussianMLPEncoder(Model):
    """From vectors to a distribution over latents. Nothing reads garage's `name`."""

    def __init__(
        self, embedding_spec: EmbeddingSpec, *, name: str = "", seed: Seed = None, **options: Any
    ) -> None:
        super().__init__(name="encoder")  # It is part of the names in a checkpoint.
        self.input_size, self.latent_length = embedding_spec
        self.options = options
        self.gaussian = GaussianMlp(self.latent_length, seed, **options)
        self(tf.zeros((1, self.input_size)))

    def call(self, vectors: tf.Tensor) -> Distribution:
        return self.gaussian(vectors)


class GaussianMLPTaskEmbeddingPolicy(StochasticPolicy):
    """Reads an observation and a latent. Its variables include those of the tasks' encoder."""

    def __init__(
        self,
        env_spec: Spaces,
        encoder: GaussianMLPEncoder,
        *,
        name: str = "GaussianMLPTaskEmbeddingPolicy",
        seed: Seed = None,
        **options: Any,
    ) -> None:
        super().__init__(env_spec, name, False, options)
        self.gaussian, self.encoder = GaussianMlp(self.head.size, seed, **options), encoder
        self(self._observations.blank(), tf.zeros((1, encoder.latent_length)))

    def call(self, observations: tf.Tensor, latents: tf.Tensor) -> Distribution:  # type: ignore[override]
        return self.given_latents(self.features(observations), latents)

    def given_latents(self, features: tf.Tensor, latents: tf.Tensor) -> Distribution:
        return self.gaussian(tf.concat([features, latents], axis=1))
