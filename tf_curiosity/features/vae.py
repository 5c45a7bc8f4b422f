"""Features that are the mean of a variational autoencoder's posterior."""

import math

import keras
import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

from tf_curiosity.features.space import Encoded, FeatureSpace
from tf_curiosity.networks.canvas import Canvas
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Layers, UnitColumns, leaky_relu
from tf_curiosity.networks.model import Model
from tf_curiosity.networks.stack import Stack

_Normal = tfp.distributions.Normal
_LOWEST_SCALE = -4.0  # before the softplus


class Vae(FeatureSpace):
    """The trunk gives `latent_size` means, and as many spreads.

    A `spherical` decoder has one spread for all pixels; the other predicts each pixel's.
    """

    def __init__(
        self,
        trunk: keras.Layer,
        layers: Layers,
        observations: ObservationFormat,
        *,
        latent_size: int,
        hidsize: int,
        spherical: bool,
    ) -> None:
        super().__init__(trunk)
        self.format, self.latent_size, self.spherical = observations, latent_size, spherical
        *sides, channels = observations.shape
        shape = *sides, channels if spherical else 2 * channels
        if observations.is_picture:
            self.decoder = _PictureDecoder(layers, shape)
        else:
            hidden = [layers.dense(name, hidsize, leaky_relu) for name in ("hidden", "hidden_1")]
            self.decoder = Stack([*hidden, layers.dense("dense", shape[0])], name="decoder")
        if spherical:
            self.scale = self.add_weight((), "ones", name="scale")

    def features(self, code: tf.Tensor) -> tf.Tensor:
        return code[:, : self.latent_size]

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, np.ndarray]:
        noise = {"posterior_noise": rng.standard_normal((*shape, self.latent_size), np.float32)}
        if self.format.is_bytes:
            noise["pixel_noise"] = rng.random((*shape, *self.format.shape), np.float32)
        return noise

    def auxiliary_loss(self, batch: Encoded, noise: dict[str, tf.Tensor]) -> tf.Tensor:
        """The negative ELBO: a sum over the pixels, where the dynamics' loss is a mean."""
        mean, spread = tf.split(batch.code, 2, axis=-1)
        posterior = _Normal(mean, tf.nn.softplus(spread))
        decoded = self.decoder(mean + posterior.scale * noise["posterior_noise"])
        if self.spherical:
            spread = tf.maximum(self.scale, _LOWEST_SCALE)
        else:
            decoded, spread = tf.split(decoded, 2, axis=-1)

        # Noise of one grey level makes whole-numbered pixels a density. The encoder sees none.
        target = batch.observation + noise.get("pixel_noise", 0.0) / batch.std
        log_likelihood = _Normal(decoded, tf.nn.softplus(spread)).log_prob(target)
        kl = posterior.kl_divergence(_Normal(0.0, 1.0))
        elements = list(range(1, target.shape.rank))
        return tf.reduce_sum(kl, axis=-1) - tf.reduce_sum(log_likelihood, axis=elements)


class _PictureDecoder(Model):
    def __init__(self, layers: Layers, shape: tuple[int, ...]) -> None:
        super().__init__(name="decoder")
        self.canvas = Canvas(shape)
        self.dense = layers.dense(
            "dense", math.prod(self.canvas.grid), leaky_relu, kernel=UnitColumns()
        )
        self.up = [
            layers.up("deconv", 128, size=4, stride=2),
            layers.up("deconv_1", 64, size=8, stride=2),
            layers.up("deconv_2", shape[-1], size=8, stride=3),
        ]
        self.pos_bias = self.add_weight((1, *shape), "zeros", name="pos_bias")

    def call(self, latent: tf.Tensor) -> tf.Tensor:
        x = tf.reshape(self.dense(latent), (-1, *self.canvas.grid))
        for layer in self.up[:-1]:
            x = leaky_relu(layer(x))
        return self.up[-1].within(x, self.canvas.picture) + self.pos_bias
