"""The error in predicting the next observation's features from the present ones and the action."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.errors import check_range
from tf_curiosity.execution.losses import Loss, differentiate, in_segments
from tf_curiosity.execution.slices import map_rollout
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.features.dynamics import ResidualDynamics, UNet
from tf_curiosity.features.inverse_dynamics import InverseDynamics
from tf_curiosity.features.options import VAES, check_feature_options
from tf_curiosity.features.space import Encoded, FeatureSpace, Pixels
from tf_curiosity.features.vae import Vae
from tf_curiosity.networks.inputs import ObservationFormat, encode_action
from tf_curiosity.networks.layers import Encoder, Layers, leaky_relu
from tf_curiosity.networks.normaliser import FixedNormaliser
from tf_curiosity.networks.tensors import by_step, merge_axes
from tf_curiosity.networks.trunk import trunk

_SEGMENT_STEPS, _DECODER_WEIGHT = 32, 4  # for a model that draws pictures


class CuriosityBonus(Bonus):
    """Forward dynamics in the feature space that `feat_learning` names.

    Observations are normalised by the first `statistics_from` that the bonus observes. With
    `dyn_from_pixels` the dynamics reads them through a trunk of its own. A `shared_trunk`, from
    normalised observations to `feat_dim` features, replaces that of the feature space. An
    `encoder` makes the layers of each trunk, up to its last.
    """

    def __init__(
        self,
        observation_space: Box | Discrete,
        action_space: Box | Discrete,
        *,
        feat_learning: str = "none",
        hidsize: int = 512,
        feat_dim: int = 512,
        layernorm: bool = False,
        dyn_from_pixels: bool = False,
        statistics_from: int = 10_001,
        shared_trunk: keras.Layer | None = None,
        encoder: Encoder | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(observation_space, action_space)
        check_range("hidsize", hidsize, 1, 4096)
        check_range("feat_dim", feat_dim, 1, 4096)
        check_range("statistics_from", statistics_from, 2)
        shared = shared_trunk is not None
        check_feature_options(feat_learning, feat_dim, layernorm, dyn_from_pixels, shared)
        observations, layers = ObservationFormat(observation_space), Layers(seed)
        self.normaliser = FixedNormaliser(observations, statistics_from)

        def features(outputs: int) -> keras.Layer:
            if shared_trunk is not None:
                return shared_trunk
            return trunk(
                layers,
                observations,
                hidden_size=hidsize,
                outputs=outputs,
                layernorm=layernorm,
                encoder=encoder,
            )

        size = feat_dim
        if feat_learning == "none":
            self.space = FeatureSpace(features(size))
        elif feat_learning == "idf":
            self.space = InverseDynamics(features(size), layers, action_space, hidsize)
        elif feat_learning in VAES:
            size = feat_dim // 2 if shared else feat_dim
            self.space = Vae(
                features(2 * size),
                layers,
                observations,
                latent_size=size,
                hidsize=hidsize,
                spherical=feat_learning == "vaesph",
            )
        else:
            self.space, size = Pixels(), observations.shape[0]

        if feat_learning == "pix2pix" and observations.is_picture:
            self.dynamics = UNet(layers, observations.shape, feat_dim)
        else:
            self.dynamics = ResidualDynamics(layers, hidsize, size)
        self.dynamics_trunk = None
        if dyn_from_pixels:
            self.dynamics_trunk = trunk(
                layers, observations, hidden_size=hidsize, outputs=feat_dim, encoder=encoder
            )

        self.draws_pictures = observations.is_picture and feat_learning in (*VAES, "pix2pix")
        self.codes_are_fixed = feat_learning == "none" and not shared
        self.make_variables()
        self.space.trainable = not self.codes_are_fixed

    def call(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor
    ) -> tf.Tensor:
        observation = self.normaliser(observation)
        code, next_code = self.space(observation), self.space(self.normaliser(next_observation))
        action = encode_action(self.action_space, action)
        return self._surprise(Encoded(observation, code, action, next_code, self.normaliser.std))

    def observe(self, observations: np.ndarray) -> None:
        self.normaliser.update(observations)

    def observe_rollout(self, rollout: Rollout) -> None:
        if self.normaliser.wanted() or type(self).observe is not CuriosityBonus.observe:
            super().observe_rollout(rollout)

    def prepare(self, rollout: Rollout) -> dict[str, tf.Tensor]:
        return {"codes": self._codes(rollout.observations)} if self.codes_are_fixed else {}

    def rewards(self, rollout: Rollout) -> tf.Tensor:
        """What this class's `call` gives, with each observation encoded once."""
        if type(self).call is not CuriosityBonus.call:
            return super().rewards(rollout)
        return by_step(self._surprise(self.encode(rollout)), rollout.steps)

    @property
    def call_is_reward(self) -> bool:
        return type(self).rewards is CuriosityBonus.rewards

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, Any]:
        return {"noise": self.space.draw(rng, shape)}

    def training_loss(self, rollout: Rollout) -> tf.Tensor:
        terms = self.terms(rollout)
        return tf.reduce_mean(terms["aux"] + terms["dyn_loss"])

    def losses_on(self, minibatch: Rollout) -> dict[str, Loss]:
        return {"auxloss": differentiate(self.training_loss, self, *self._in_parts(minibatch))}

    def diagnostics(self, minibatch: Rollout) -> dict[str, tf.Tensor]:
        terms = map_rollout(self.terms, *self._in_parts(minibatch))
        terms["feat_var"] = tf.math.reduce_variance(terms.pop("features"), axis=(0, 1))
        return {name: tf.reduce_mean(values) for name, values in terms.items()}

    def _in_parts(self, minibatch: Rollout) -> tuple[Rollout, int]:
        """As it is best sliced, and the samples that a step counts as there."""
        if self.draws_pictures and type(self).training_loss is CuriosityBonus.training_loss:
            return in_segments(minibatch, _SEGMENT_STEPS), _DECODER_WEIGHT
        return minibatch, 1

    def terms(self, rollout: Rollout) -> dict[str, tf.Tensor]:
        """The two losses and the features, by step."""
        batch = self.encode(rollout)
        noise = tf.nest.map_structure(merge_axes, rollout.extras["noise"])
        terms = {
            "aux": self.space.auxiliary_loss(batch, noise),
            "dyn_loss": self._surprise(batch),
            "features": self.space.features(batch.code),
        }
        return {name: by_step(rows, rollout.steps) for name, rows in terms.items()}

    def _surprise(self, batch: Encoded) -> tf.Tensor:
        """No gradient reaches the features: they would learn to be constant."""
        if self.dynamics_trunk is None:
            present = tf.stop_gradient(self.space.features(batch.code))
        else:
            present = leaky_relu(self.dynamics_trunk(batch.observation))
        target = tf.stop_gradient(self.space.features(batch.next_code))
        errors = tf.square(self.dynamics(present, batch.action) - target)
        return tf.reduce_mean(errors, axis=list(range(1, errors.shape.rank)))

    def encode(self, rollout: Rollout) -> Encoded:
        """As in the original, an episode's end leads to the next start, unless that end is kept."""
        extras, kept = rollout.extras, rollout.true_next_observations
        codes = extras["codes"] if "codes" in extras else self._codes(rollout.observations)
        return Encoded(
            observation=self.normaliser(merge_axes(rollout.observations[:, :-1])),
            code=merge_axes(codes[:, :-1]),
            action=encode_action(self.action_space, merge_axes(rollout.actions)),
            next_code=merge_axes(codes[:, 1:] if isinstance(kept, tuple) else self._codes(kept)),
            std=self.normaliser.std,
        )

    def _codes(self, observations: tf.Tensor) -> tf.Tensor:
        """[E, T, ...] in and out."""
        return by_step(self.space(self.normaliser(merge_axes(observations))), observations.shape[1])
