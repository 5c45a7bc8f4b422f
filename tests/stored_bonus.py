"""A user's bonus, as format 2's manual taught it. Files in stored/ need it, so it never changes."""

import keras
import numpy as np
import tensorflow as tf

import tf_curiosity


class Denoiser(tf_curiosity.Bonus):
    def __init__(self, observation_space, action_space):
        super().__init__(observation_space, action_space)
        self.size = observation_space.shape[0]
        self.mean = self.add_weight((self.size,), "zeros", trainable=False)
        self.network = keras.Sequential(
            [keras.layers.Dense(2, "tanh"), keras.layers.Dense(self.size)]
        )

    def call(self, observation, action, next_observation):
        return self.errors(next_observation, 0.0)

    def errors(self, observations, noise):
        centred = observations - self.mean
        return tf.reduce_mean(tf.square(self.network(centred + noise) - centred), axis=-1)

    def observe(self, observations):
        self.mean.assign(0.9 * self.mean + 0.1 * observations.mean(axis=0))

    def draw(self, rng, shape):
        return {"noise": 0.1 * rng.standard_normal((*shape, self.size), np.float32)}

    def training_loss(self, rollout):
        rows = (-1, self.size)
        observations = tf.reshape(rollout.observations[:, 1:], rows)
        return tf.reduce_mean(self.errors(observations, tf.reshape(rollout.extras["noise"], rows)))
