"""RND's policies: a body, and heads for actions and for two values."""

import tensorflow as tf

from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.networks.layers import Layers, orthogonal
from tf_curiosity.networks.rnd_body import Body, Hidden
from tf_curiosity.networks.tensors import Tensors, by_step
from tf_curiosity.policies.heads import ActionHead
from tf_curiosity.policies.policy import Policy, PolicyOutput


class DualValuePolicy(Policy):
    """The CNN policy or the GRU policy, as its body decides."""

    value_names = ("value_int", "value_ext")

    def __init__(
        self,
        spaces: Spaces,
        body: Body,
        layers: Layers,
        head: ActionHead | None = None,
        name: str = "policy",
    ) -> None:
        super().__init__(spaces, head, name)
        self.body = body
        self.state_size, self.recurrent = body.state_size, body.recurrent
        self.action = layers.dense("pd", self.head.size, kernel=orthogonal(0.01))
        self.value_int = layers.dense("vf_int", 1, kernel=orthogonal(0.01))
        self.value_ext = layers.dense("vf_ext", 1, kernel=orthogonal(0.01))

    def call(
        self, observations: tf.Tensor, news: tf.Tensor, state: tf.Tensor, inputs: Tensors
    ) -> PolicyOutput:
        further = self._further_features(news, inputs)
        return self.from_hidden(self.body(observations, news, state, further), news.shape[1])

    def from_hidden(self, hidden: Hidden, steps: int) -> PolicyOutput:
        for_actions, for_int, for_ext = self._head_inputs(hidden)
        distribution = self.head.from_layer(by_step(self.action(for_actions), steps))
        values = tf.concat([self.value_int(for_int), self.value_ext(for_ext)], axis=-1)
        return PolicyOutput(distribution, by_step(values, steps), hidden.state)

    def _further_features(self, news: tf.Tensor, inputs: Tensors) -> list[tf.Tensor]:
        return []

    def _head_inputs(self, hidden: Hidden) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        return hidden.for_actions, hidden.for_values, hidden.for_values
