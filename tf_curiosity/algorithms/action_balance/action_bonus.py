"""A second target and predictor, with an error for every action in the present state."""

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus, transitions
from tf_curiosity.bonuses.distillation import RndBonus
from tf_curiosity.execution.losses import Loss, differentiate
from tf_curiosity.execution.subsets import averaging_weights, draw_mask, weighted_mean
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks import distillation
from tf_curiosity.networks.layers import Layers
from tf_curiosity.networks.model import Model
from tf_curiosity.networks.stack import StackGroup
from tf_curiosity.networks.tensors import Tensors, by_step, merge_axes

_TARGET_UNITS = 256  # The original does not scale this by policy_size.
_CHANNEL_VALUE = 0.01


class ActionTarget(Model):
    """From frames [N, ...] to fixed random features [N, actions, 512]."""

    def __init__(
        self, state_bonus: RndBonus, layers: Layers, width: int, action_channel: bool
    ) -> None:
        super().__init__(name="target")
        self._actions = int(state_bonus.action_space.n)
        encoder = distillation.frame_layers(layers, state_bonus.format, width)
        self.hidden = layers.dense("fc1r", _TARGET_UNITS, "relu")
        self.last = layers.dense("fc2r", distillation.FEATURES)

        frame = state_bonus.normaliser.frame(state_bonus.format.blank())
        self._channels = None
        if action_channel and state_bonus.format.is_picture:
            self._channels = _action_channels(self._actions, *frame.shape[1:3])
            self.first = encoder.pop(0)
            frame = self.first(tf.concat([frame, self._channels[:1]], axis=-1))
        self.encoder = StackGroup(encoder)
        features, action = self.encoder(frame), tf.zeros((1, self._actions))
        distillation.run_with_action(
            [self.hidden, self.last], features, action
        )  # This makes the variables.
        self.trainable = False

    def call(self, frames: tf.Tensor) -> tf.Tensor:
        if self._channels is None:
            features = self.encoder(frames)[:, None]
        else:
            features = self.encoder(self._with_every_channel(frames))
            features = by_step(features, self._actions)
        return _with_every_action(self.last, _with_every_action(self.hidden, features))

    def _with_every_channel(self, frames: tf.Tensor) -> tf.Tensor:
        """The first convolution is linear, so a frame needs it once and not for each action."""
        layer = self.first
        of_frame, of_channel = (
            layer.convolution_op(pictures, kernel)
            for pictures, kernel in zip(
                (frames, self._channels), tf.split(layer.kernel, [-1, 1], axis=2), strict=True
            )
        )
        return layer.activation(merge_axes(of_frame[:, None] + (of_channel + layer.bias)))


class ActionBonus(Bonus):
    """It reads the state bonus's statistics. Acting records the targets, which an update reuses.

    The original trains the predictor on every action, so its error cannot tell how often one was
    taken. `taken_only` corrects that.
    """

    def __init__(
        self,
        state_bonus: RndBonus,
        layers: Layers,
        *,
        width: int,
        action_channel: bool,
        taken_only: bool,
        statistics_move: bool,
    ) -> None:
        super().__init__(state_bonus.observation_space, state_bonus.action_space)
        self.name = "action_balance"
        normaliser = state_bonus.normaliser  # Its variables are not ours.
        self._frame, self._all_frames = normaliser.frame, normaliser.all_frames
        self._actions, self._proportion = int(self.action_space.n), state_bonus.proportion
        self._taken_only, self._statistics_move = taken_only, statistics_move
        self.target = ActionTarget(state_bonus, layers, width, action_channel)
        self.predictor = distillation.Predictor(layers, state_bonus.format, width)
        blank = self._all_frames(state_bonus.format.blank())
        self.predictor(blank, tf.zeros((1, self._actions)))  # This makes the variables.

    def targets(self, observation: tf.Tensor) -> tf.Tensor:
        return self.target(self._frame(observation))

    def targets_of(self, rollout: Rollout) -> tf.Tensor:
        """[E, T, actions, 512], by the present statistics."""
        return (
            rollout.extras["action_targets"] if self._statistics_move else rollout.records.targets
        )

    def errors(self, observation: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """[N, actions]"""
        return by_step(self._errors(*self._by_action(observation, targets)), self._actions)

    def prepare(self, rollout: Rollout) -> Tensors:
        if not self._statistics_move:
            return {}
        targets = self.targets(transitions(rollout).observation)
        return {"action_targets": by_step(targets, rollout.steps)}

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, np.ndarray]:
        return {"action_mask": draw_mask(rng, (*shape, self._actions), self._proportion)}

    def loss_weights(self, minibatch: Rollout) -> tf.Tensor:
        mask = minibatch.extras["action_mask"]
        if self._taken_only:
            mask *= tf.one_hot(minibatch.actions, self._actions)
        return averaging_weights(mask)

    def losses_on(self, minibatch: Rollout) -> dict[str, Loss]:
        weights = self.loss_weights(minibatch)
        return {"auxloss_ab": differentiate(self._loss, self, minibatch, weights=weights)}

    def diagnostics(self, minibatch: Rollout) -> Tensors:
        terms = distillation.describe_features(self.targets_of(minibatch))
        return {f"{name}_ab": term for name, term in terms.items()}

    def _loss(self, rollout: Rollout, weights: tf.Tensor) -> tf.Tensor:
        targets = merge_axes(self.targets_of(rollout))
        rows = self._by_action(transitions(rollout).observation, targets)
        return weighted_mean(self._errors, tf.reshape(weights, [-1]), *rows)

    def _by_action(self, observation: tf.Tensor, targets: tf.Tensor) -> list[tf.Tensor]:
        """A row for each observation and action: the first hidden layer, the action, the target."""
        features = self.predictor.trunk(self._all_frames(observation))
        hidden = _with_every_action(self.predictor.head[0], features[:, None])
        actions = tf.eye(self._actions, batch_shape=tf.shape(features)[:1])
        return list(map(merge_axes, (hidden, actions, targets)))

    def _errors(self, hidden: tf.Tensor, action: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        prediction = distillation.run_with_action(self.predictor.head[1:], hidden, action)
        return distillation.squared_error(target, prediction)


def _with_every_action(layer: keras.layers.Dense, features: tf.Tensor) -> tf.Tensor:
    """[N, actions or 1, size] to [N, actions, units]: a one-hot input picks a row of the kernel."""
    of_features, of_action = tf.split(layer.kernel, [features.shape[-1], -1])
    products = by_step(merge_axes(features) @ of_features, features.shape[1])
    return layer.activation(products + (of_action + layer.bias))


def _action_channels(actions: int, height: int, width: int) -> np.ndarray:
    """[actions, H, W, 1]: each action has a band of rows. A remainder of rows has none."""
    band, channels = height // actions, np.zeros((actions, height, width, 1), np.float32)
    for action, channel in enumerate(channels):
        channel[action * band : (action + 1) * band] = _CHANNEL_VALUE
    return channels
