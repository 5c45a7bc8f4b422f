"""A network that learns to tell which agent reached a frame."""

import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.execution.losses import Loss, differentiate
from tf_curiosity.execution.subsets import averaging_weights, weighted_mean, where_needed
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks import distillation
from tf_curiosity.networks.inputs import ObservationFormat, encode_action
from tf_curiosity.networks.layers import Layers
from tf_curiosity.networks.stack import StackGroup
from tf_curiosity.networks.tensors import Tensors, by_step, merge_axes

_UNITS = 512  # The original does not scale this by policy_size.


class Discriminator(Bonus):
    """It also sees the frame of the episode's last reward, and perhaps the action."""

    def __init__(
        self,
        spaces: Spaces,
        layers: Layers,
        *,
        num_agents: int,
        width: int,
        stacked_frames: bool,
        reads_action: bool,
        pixel_range: float,
    ) -> None:
        super().__init__(spaces.observation_space, spaces.action_space)
        self.name, self._format = "discriminator", ObservationFormat(spaces.observation_space)
        self._stacked_frames, self._reads_action = stacked_frames, reads_action
        self._pixel_range = pixel_range
        self.encoder = StackGroup(distillation.frame_layers(layers, self._format, width))
        self.head = [
            *(layers.dense(name, _UNITS, "relu") for name in ("fc1r", "fc2r")),
            layers.dense("fc3r", num_agents),
        ]
        blank, action, _ = self.blank_transition()
        self.logits(blank, self._format.newest_frame(blank, stacked_frames), action)

    def logits(
        self, next_observation: tf.Tensor, rewarded_frame: tf.Tensor, action: tf.Tensor
    ) -> tf.Tensor:
        frame = self._format.newest_frame(next_observation, self._stacked_frames)
        frames = tf.cast(tf.concat([frame, rewarded_frame], axis=-1), tf.float32)
        features = self.encoder(frames / self._pixel_range)
        encoded = encode_action(self.action_space, action) if self._reads_action else None
        return distillation.run_with_action(self.head, features, encoded)

    def prepare(self, rollout: Rollout) -> Tensors:
        """The log probability of the agent that acted, at the steps whose rewards depend on it."""
        needed = tf.maximum(rollout.tracked.gate, tf.cast(rollout.rewards > 0, tf.float32))
        surprise = where_needed(self._surprise, merge_axes(needed), *_rows(rollout))
        return {"log_q": by_step(-surprise, rollout.steps)}

    def losses_on(self, minibatch: Rollout) -> dict[str, Loss]:
        def loss(rollout: Rollout, weights: tf.Tensor) -> tf.Tensor:
            return weighted_mean(self._surprise, merge_axes(weights), *_rows(rollout))

        weights = averaging_weights(minibatch.tracked.gate)
        return {"div_cls_loss": differentiate(loss, self, minibatch, weights=weights)}

    def _surprise(self, agent: tf.Tensor, *inputs: tf.Tensor) -> tf.Tensor:
        return tf.nn.sparse_softmax_cross_entropy_with_logits(agent, self.logits(*inputs))


def _rows(rollout: Rollout) -> list[tf.Tensor]:
    inputs = rollout.observations[:, 1:], rollout.tracked.rewarded_frames, rollout.actions
    return list(map(merge_axes, (rollout.inputs["agent"], *inputs)))
