"""A bonus of your own in our loop: the error of a small autoencoder.

Run this file or, from its folder:

    tf-curiosity train rnd --config=rnd_tiny --env=CartPole-v1 --bonus=your_own_bonus:Autoencoder
"""

import keras
import tensorflow as tf

import tf_curiosity


class Autoencoder(tf_curiosity.Bonus):
    def __init__(self, observation_space, action_space):
        super().__init__(observation_space, action_space)
        self.encoder = keras.layers.Dense(2, "tanh")
        self.decoder = keras.layers.Dense(observation_space.shape[0])

    def call(self, observation, action, next_observation):
        """The reward of each transition, which the bonus also learns to minimise."""
        decoded = self.decoder(self.encoder(next_observation))
        return tf.reduce_mean(tf.square(decoded - next_observation), axis=-1)


if __name__ == "__main__":
    run = tf_curiosity.train("rnd", config="rnd_tiny", env="CartPole-v1", bonus=Autoencoder)
    print(tf_curiosity.evaluate(run).mean_return)
