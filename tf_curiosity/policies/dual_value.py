"""RND's policies: a trunk, a core, and heads for actions and for two values."""

import keras
import tensorflow as tf

from tf_curiosity.networks.gru import ResettingGru
from tf_curiosity.networks.layers import OrthogonalLayers
from tf_curiosity.networks.slices import by_step, merge_axes
from tf_curiosity.policies.policy import Policy, PolicyOutput
from tf_curiosity.spaces import Spaces

_FEED_FORWARD_UNITS = 448  # The original does not scale this, or the filters, by policy_size.


class DualValuePolicy(Policy):
    """The CNN policy or, if `recurrent`, the GRU policy."""

    value_names = ("value_int", "value_ext")

    def __init__(
        self,
        spaces: Spaces,
        *,
        recurrent: bool,
        hidden_size: int,
        state_size: int,
        extra_hidden: bool,
        gate_bias: float,
        seed: int,
    ) -> None:
        super().__init__(spaces)
        self.state_size, self.recurrent = state_size, recurrent
        self.reads_pixels = self.observations.is_picture and self.observations.is_bytes
        layers = OrthogonalLayers(seed)
        if self.observations.is_picture:
            body = layers.convolutions(
                self.observations.shape,
                names=("c1", "c2", "c3"),
                filters=(32, 64, 64),
                activation=tf.nn.relu,
                last_size=4,  # as in the original, although its paper names DQN's encoder
                input_scale=1 / 255 if self.reads_pixels else 1.0,
            )
        else:
            body = [layers.dense("hidden", hidden_size, tf.nn.relu)]
        body.append(layers.dense("fc1", hidden_size, tf.nn.relu))
        self.trunk = keras.Sequential(body, name="trunk")
        if recurrent:
            self.core = ResettingGru(layers, state_size, gate_bias)
        else:
            self.core = layers.dense("fc_additional", _FEED_FORWARD_UNITS, tf.nn.relu)
        self.extra_hidden = extra_hidden
        if extra_hidden:
            self.value_hidden = layers.dense("fc2val", self.core.units, tf.nn.relu, gain=0.1)
            self.action_hidden = layers.dense("fc2act", self.core.units, tf.nn.relu, gain=0.1)
        self.action = layers.dense("pd", self.head.size, gain=0.01)
        self.value_int = layers.dense("vf_int", 1, gain=0.01)
        self.value_ext = layers.dense("vf_ext", 1, gain=0.01)
        self.make_variables()

    def call(self, observations: tf.Tensor, news: tf.Tensor, state: tf.Tensor) -> PolicyOutput:
        steps, raw = observations.shape[1], merge_axes(observations)
        if self.reads_pixels:
            features = self.trunk(tf.cast(self.observations.arrange(raw), tf.float32))
        else:
            features = self.trunk(self.observations.within_bounds(raw))
        if self.recurrent:
            states = self.core(by_step(features, steps), news, state)
            hidden, state = merge_axes(states), states[:, -1]
        else:
            hidden, state = self.core(features), tf.zeros_like(state)

        for_values = for_actions = hidden
        if self.extra_hidden:
            for_values = hidden + self.value_hidden(hidden)
            for_actions = hidden + self.action_hidden(hidden)
        distribution = self.head.from_layer(by_step(self.action(for_actions), steps))
        values = tf.concat([self.value_int(for_values), self.value_ext(for_values)], axis=-1)
        return PolicyOutput(distribution, by_step(values, steps), state)
