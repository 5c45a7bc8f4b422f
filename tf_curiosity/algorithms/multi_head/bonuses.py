"""The agents' bonuses: RND's, its dynamics form, or one from counts."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

from tf_curiosity.bonuses.bonus import Bonus, FlatTransitions, transitions
from tf_curiosity.bonuses.distillation import RndDynamicsBonus
from tf_curiosity.execution.losses import Loss, differentiate, total
from tf_curiosity.execution.statistics import observe_sequences
from tf_curiosity.execution.subsets import averaging_weights, draw_mask, route, weighted_mean
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks import distillation
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Layers, orthogonal
from tf_curiosity.networks.model import Model
from tf_curiosity.networks.normaliser import FrameNormaliser, standardise
from tf_curiosity.networks.tensors import Tensors, by_step, merge_axes

# From the head mask [E, T, K] and a fresh mask of steps [E, T] to weights [E, T, pairs].
Weighing = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


def weigh_steps(heads: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
    """The GRU's: a step's heads share its weight, and one without any still counts."""
    shares = heads / tf.maximum(tf.reduce_sum(heads, axis=-1, keepdims=True), 1)
    return averaging_weights(steps)[..., None] * shares


def weigh_heads(heads: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
    """The CNN's, with a pair for each agent."""
    return averaging_weights(heads) / heads.shape[-1]


def weigh_one_pair(heads: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
    return averaging_weights(steps)[..., None]


class AgentStatistics(Model):
    """Each agent's observation statistics."""

    def __init__(
        self, observations: ObservationFormat, stacked_frames: bool, eligible: np.ndarray
    ) -> None:
        super().__init__(name="statistics")
        self.normalisers = [FrameNormaliser(observations, stacked_frames) for _ in eligible]
        self._eligible = eligible

    def frame(self, observation: tf.Tensor, agent: tf.Tensor) -> tf.Tensor:
        """By the statistics of the agent that acted, whichever pair reads it."""
        means, stds = zip(*(each.mean_and_std() for each in self.normalisers), strict=True)
        raw = self.normalisers[0].raw_frame(observation)
        return standardise(raw, tf.gather(tf.stack(means), agent), tf.gather(tf.stack(stds), agent))

    def observe(self, observations: np.ndarray) -> None:
        """The warm-up's go to every agent."""
        for normaliser in self.normalisers:
            normaliser.observe(observations)

    def observe_rollout(self, rollout: Rollout) -> None:
        for env, agent in enumerate(rollout.inputs["agent"][:, 0]):
            for head in np.flatnonzero(self._eligible[agent]):
                observe_sequences(self.normalisers[head], rollout.observations[env : env + 1])


class Pair(Model):
    def __init__(self, layers: Layers, observations: ObservationFormat, width: int) -> None:
        super().__init__(name="pair")
        self.target = distillation.target_network(layers, observations, width)
        self.predictor = distillation.Predictor(layers, observations, width)

    def errors(self, frames: tf.Tensor, target: tf.Tensor | None = None) -> tf.Tensor:
        target = self.target(frames) if target is None else target
        return distillation.squared_error(target, self.predictor(frames))


class PairedBonus(Bonus):
    """A target and predictor for each agent, or one pair for all.

    The statistics move only after an update, so one pass of the targets serves a rollout.
    """

    def __init__(
        self,
        observation_space: Box | Discrete,
        action_space: Box | Discrete,
        *,
        eligible: np.ndarray,
        num_pairs: int,
        weighing: Weighing,
        width: int,
        proportion: float,
        stacked_frames: bool,
        seed: int,
    ) -> None:
        super().__init__(observation_space, action_space)
        self._proportion, self._weighing = proportion, weighing
        self._pairs_cross = num_pairs > 1 and eligible.sum() > num_pairs
        observations, layers = ObservationFormat(observation_space), Layers(seed, orthogonal())
        self.statistics = AgentStatistics(observations, stacked_frames, eligible)
        self.pairs = [Pair(layers, observations, width) for _ in range(num_pairs)]
        for pair in self.pairs:  # This makes the variables.
            pair.errors(self.statistics.frame(observations.blank(), [0]))

    def reward_of(self, agent: tf.Tensor, batch: FlatTransitions, *target: tf.Tensor) -> tf.Tensor:
        frames = self.statistics.frame(batch.next_observation, agent)
        return route([pair.errors for pair in self.pairs], self._pair_of(agent), frames, *target)

    def rewards(self, rollout: Rollout) -> tf.Tensor:
        agent, target = map(
            merge_axes, (rollout.inputs["agent"], rollout.extras["target_features"])
        )
        return by_step(self.reward_of(agent, transitions(rollout), target), rollout.steps)

    def observe(self, observations: np.ndarray) -> None:
        self.statistics.observe(observations)

    def observe_rollout(self, rollout: Rollout) -> None:
        self.statistics.observe_rollout(rollout)

    def prepare(self, rollout: Rollout) -> Tensors:
        agent = merge_axes(rollout.inputs["agent"])
        frames = self.statistics.frame(transitions(rollout).next_observation, agent)
        targets = [pair.target for pair in self.pairs]
        if not self._pairs_cross:
            extras = {"target_features": route(targets, self._pair_of(agent), frames)}
        else:
            of_all = tf.stack([target(frames) for target in targets], axis=1)
            extras = {
                "all_features": of_all,
                "target_features": tf.gather(of_all, agent, batch_dims=1),
            }
        return {name: by_step(rows, rollout.steps) for name, rows in extras.items()}

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, np.ndarray]:
        return {"step_mask": draw_mask(rng, shape, self._proportion)}

    def losses_on(self, minibatch: Rollout) -> dict[str, Loss]:
        weights = self._weighing(minibatch.tracked.head_mask, minibatch.extras["step_mask"])
        losses = [
            differentiate(
                functools.partial(self._loss, j), pair, minibatch, self._proportion, weights[..., j]
            )
            for j, pair in enumerate(self.pairs)
        ]
        return {"auxloss": total(losses)}

    def diagnostics(self, minibatch: Rollout) -> Tensors:
        return distillation.describe_features(minibatch.extras["target_features"])

    def _loss(self, index: int, rollout: Rollout, weights: tf.Tensor) -> tf.Tensor:
        def errors(observation: tf.Tensor, agent: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
            return self.pairs[index].errors(self.statistics.frame(observation, agent), target)

        extras = rollout.extras
        target = (
            extras["all_features"][:, :, index] if self._pairs_cross else extras["target_features"]
        )
        rows = weights, rollout.observations[:, 1:], rollout.inputs["agent"], target
        return weighted_mean(errors, *map(merge_axes, rows))

    def _pair_of(self, agent: tf.Tensor) -> tf.Tensor:
        return agent if len(self.pairs) > 1 else tf.zeros_like(agent)


class PooledDynamicsBonus(RndDynamicsBonus):
    """One pair, with the statistics of all agents. As in the original, those get no warm-up."""

    def __init__(self, *, eligible: np.ndarray, **options: Any) -> None:
        super().__init__(**options)
        # Only a run that is forked from this one reads them.
        self.statistics = AgentStatistics(self.format, self.normaliser.stacked_frames, eligible)

    def reward_of(self, agent: tf.Tensor, batch: FlatTransitions) -> tf.Tensor:
        return self(*batch)

    def observe(self, observations: np.ndarray) -> None:
        self.statistics.observe(observations)

    def observe_rollout(self, rollout: Rollout) -> None:
        self.statistics.observe_rollout(rollout)
        observe_sequences(self.normaliser, rollout.observations)


class CountBonus(Bonus):
    """It has no networks. The counts come from the emulator's RAM, by way of `VisitCounts`."""

    def rewards(self, rollout: Rollout) -> tf.Tensor:
        return 0.5 * tf.math.rsqrt(rollout.tracked.visits + 1)

    def losses_on(self, minibatch: Rollout) -> dict[str, Loss]:
        return {}
