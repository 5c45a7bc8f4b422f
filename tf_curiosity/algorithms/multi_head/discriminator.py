"""A network that learns to tell which agent reached a frame."""

import tensorflow as tf

from tf_curiosity.bonuses import networks
from tf_curiosity.bonuses.auxiliary import Auxiliary
from tf_curiosity.bonuses.bonus import LossPart
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.execution.subsets import averaging_weights, weighted_mean, where_needed
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks.inputs import ObservationFormat, action_dtype, encode_action
from tf_curiosity.networks.layers import OrthogonalLayers
from tf_curiosity.networks.stack import run_layers
from tf_curiosity.networks.tensors import Tensors, by_step, merge_axes

_UNITS = 512  # The original does not scale this by policy_size.


class Discriminator(Auxiliary):
    """It also sees the frame of the episode's last reward, and perhaps the action."""

    def __init__(
        self,
        spaces: Spaces,
        layers: OrthogonalLayers,
        *,
        num_agents: int,
        width: int,
        stacked_frames: bool,
        reads_action: bool,
        pixel_range: float,
    ) -> None:
        super().__init__(name="discriminator")
        self._format, self._actions = (
            ObservationFormat(spaces.observation_space),
            spaces.action_space,
        )
        self._stacked_frames, self._reads_action = stacked_frames, reads_action
        self._pixel_range = pixel_range
        self.encoder = networks.encoder(layers, self._format, networks.TARGET_NAMES, width)
        self.head = [
            *(layers.dense(name, _UNITS, tf.nn.relu) for name in ("fc1r", "fc2r")),
            layers.dense("fc3r", num_agents),
        ]
        blank = self._format.blank()
        action = tf.zeros((1, *self._actions.shape), action_dtype(self._actions))
        self(blank, self._format.newest_frame(blank, stacked_frames), action)

    def call(
        self, next_observation: tf.Tensor, rewarded_frame: tf.Tensor, action: tf.Tensor
    ) -> tf.Tensor:
        """The agents' logits."""
        frame = self._format.newest_frame(next_observation, self._stacked_frames)
        frames = tf.cast(tf.concat([frame, rewarded_frame], axis=-1), tf.float32)
        features = run_layers(self.encoder, frames / self._pixel_range)
        further = [encode_action(self._actions, action)] if self._reads_action else []
        return networks.run_with(self.head, features, *further)

    def prepare(self, rollout: Rollout) -> Tensors:
        """The log probability of the agent that acted, at the steps whose rewards depend on it."""
        needed = tf.maximum(rollout.extras["gate"], tf.cast(rollout.rewards > 0, tf.float32))
        surprise = where_needed(self._surprise, merge_axes(needed), *_rows(rollout))
        return {"log_q": by_step(-surprise, rollout.steps)}

    def loss_parts(self, minibatch: Rollout) -> list[LossPart]:
        weights = averaging_weights(minibatch.extras["gate"])
        return [LossPart("div_cls_loss", self, self._loss, weights=weights)]

    def _loss(self, rollout: Rollout) -> tf.Tensor:
        weights = merge_axes(rollout.extras["loss_weights"])
        return weighted_mean(self._surprise, weights, *_rows(rollout))

    def _surprise(self, agent: tf.Tensor, *inputs: tf.Tensor) -> tf.Tensor:
        return tf.nn.sparse_softmax_cross_entropy_with_logits(agent, self(*inputs))


def _rows(rollout: Rollout) -> list[tf.Tensor]:
    agent, rewarded_frames = rollout.extras["agent"], rollout.extras["rewarded_frame"]
    return list(
        map(merge_axes, (agent, rollout.observations[:, 1:], rewarded_frames, rollout.actions))
    )
