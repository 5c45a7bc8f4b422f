"""RND's policies: convolutions, a core, and heads for actions and for two values."""

import keras
import tensorflow as tf
import tensorflow_probability as tfp

from tf_curiosity.networks.gru import ResettingGru
from tf_curiosity.networks.layers import OrthogonalLayers
from tf_curiosity.networks.slices import merge_axes
from tf_curiosity.policies.policy import Policy, PolicyOutput

_FEED_FORWARD_UNITS = 448  # The original does not scale this, or the filters, by policy_size.


class DualValuePolicy(Policy):
    """The CNN policy or, if `recurrent`, the GRU policy."""

    value_names = ("value_int", "value_ext")

    def __init__(
        self,
        observation_shape: tuple[int, ...],
        num_actions: int,
        *,
        recurrent: bool,
        hidden_size: int,
        state_size: int,
        extra_hidden: bool,
        gate_bias: float,
        seed: int,
    ) -> None:
        super().__init__(name="policy")
        self.num_actions, self.state_size, self.recurrent = num_actions, state_size, recurrent
        layers = OrthogonalLayers(seed)
        self.trunk = keras.Sequential(
            [
                layers.conv("c1", 32, size=8, stride=4, activation=tf.nn.relu, input_scale=1 / 255),
                layers.conv("c2", 64, size=4, stride=2, activation=tf.nn.relu),
                # 4, as in the original, although its paper names DQN's encoder, which has 3.
                layers.conv("c3", 64, size=4, stride=1, activation=tf.nn.relu),
                keras.layers.Flatten("channels_last"),
                layers.dense("fc1", hidden_size, tf.nn.relu),
            ],
            name="trunk",
        )
        if recurrent:
            self.core = ResettingGru(layers, state_size, gate_bias)
        else:
            self.core = layers.dense("fc_additional", _FEED_FORWARD_UNITS, tf.nn.relu)
        self.extra_hidden = extra_hidden
        if extra_hidden:
            self.value_hidden = layers.dense("fc2val", self.core.units, tf.nn.relu, gain=0.1)
            self.action_hidden = layers.dense("fc2act", self.core.units, tf.nn.relu, gain=0.1)
        self.logits = layers.dense("pd", num_actions, gain=0.01)
        self.value_int = layers.dense("vf_int", 1, gain=0.01)
        self.value_ext = layers.dense("vf_ext", 1, gain=0.01)

        # Keras makes the variables at the first call.
        blank = tf.zeros((1, 1, *observation_shape), tf.uint8)
        self(blank, tf.zeros((1, 1)), tf.zeros((1, state_size)))

    def call(self, observations: tf.Tensor, news: tf.Tensor, state: tf.Tensor) -> PolicyOutput:
        def by_step(rows: tf.Tensor) -> tf.Tensor:
            return tf.reshape(rows, (-1, observations.shape[1], rows.shape[-1]))

        features = self.trunk(tf.cast(merge_axes(observations), tf.float32))
        if self.recurrent:
            states = self.core(by_step(features), news, state)
            hidden, state = merge_axes(states), states[:, -1]
        else:
            hidden, state = self.core(features), tf.zeros_like(state)

        for_values = for_actions = hidden
        if self.extra_hidden:
            for_values = hidden + self.value_hidden(hidden)
            for_actions = hidden + self.action_hidden(hidden)
        distribution = tfp.distributions.Categorical(by_step(self.logits(for_actions)))
        values = tf.concat([self.value_int(for_values), self.value_ext(for_values)], axis=-1)
        return PolicyOutput(distribution, by_step(values), state)
