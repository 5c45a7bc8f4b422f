"""The interface of an intrinsic reward."""

import functools
import json
from inspect import Parameter, signature
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

from tf_curiosity.envs.spaces import check_network_spaces
from tf_curiosity.execution.forms import doubled
from tf_curiosity.execution.losses import Loss, differentiate
from tf_curiosity.experience.rollout import Rollout, Steps
from tf_curiosity.networks.inputs import action_dtype
from tf_curiosity.networks.model import Model
from tf_curiosity.networks.tensors import by_step, merge_axes


class FlatTransitions(NamedTuple):
    """A flat batch."""

    observation: tf.Tensor
    action: tf.Tensor
    next_observation: tf.Tensor


def transitions(rollout: Rollout) -> FlatTransitions:
    sequences = rollout.observations[:, :-1], rollout.actions, rollout.next_observations
    return FlatTransitions(*map(merge_axes, sequences))


def as_rollout(observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor) -> Rollout:
    """Each transition as a rollout of one step, with zeros for what is unknown."""
    zeros = tf.zeros((tf.shape(action)[0], 2))
    return Rollout(
        # A GPU has no kernel that stacks bytes.
        observations=tf.concat([observation[:, None], next_observation[:, None]], axis=1),
        news=zeros,
        actions=action[:, None],
        rewards=zeros[:, :1],
        neglogp=zeros[:, :1],
        values=zeros[..., None],
        initial_state=zeros[:, :0],
    )


class Bonus(Model):
    """A reward for novelty. A subclass needs only `call`, which it then learns to minimise.

    One that remembers an episode has `start_episode` and `episodic_reward`, and may do without
    `call`. One that remembers its whole life has `start_life` and `lifelong_rewards`.
    Bonuses add and multiply: `first + second` and `first * second` are bonuses too.

    In each iteration a learner asks for `rewards` and lets the bonus `observe` and `prepare`, in
    its original's order. Then for each optimiser step it calls `draw` and minimises
    `training_loss`. The learner owns the optimiser. The methods on tensors are compiled, treat each
    environment on its own, and may not know the number of them while they are traced.
    """

    # If not, `rnd` and `curiosity` show it the next episode's first one, as their originals do.
    sees_final_observations = True
    runs_under_xla = True  # Trying a user's class out settles this.
    was_trained = False  # by a run, so that a second one would not start afresh

    def __init__(self, observation_space: Box | Discrete, action_space: Any) -> None:
        super().__init__(name="bonus")
        check_network_spaces(observation_space, action_space, "the bonus's environment", True)
        self.observation_space: Any = observation_space
        self.action_space: Any = action_space

    def call(
        self, observation: tf.Tensor, action: tf.Tensor, next_observation: tf.Tensor
    ) -> tf.Tensor:
        """The raw reward [N] of N transitions, from raw observations.

        A bonus with a memory gives a score [N, ...] of any shape instead, such as an embedding.
        """
        if not self.has_memory:
            raise NotImplementedError("a bonus needs `call` or `episodic_reward`")
        return tf.zeros(tf.shape(action)[:1])

    def start_episode(self, observation: np.ndarray) -> Any:
        """A new memory, for an episode with this first observation. Each environment has one."""
        return None

    def episodic_reward(
        self, memory: Any, observation: Any, action: Any, next_observation: Any, score: Any
    ) -> float:
        """The raw reward of one transition, in NumPy, with its row of `call` as the `score`.

        An episode's transitions come in time order, and this changes its `memory` in place.
        """
        return score

    def start_life(self) -> Any:
        """A new memory, which all environments share and which lasts the whole run."""
        return None

    def lifelong_rewards(self, memory: Any, scores: np.ndarray) -> np.ndarray:
        """The raw rewards [E, T] of the next steps, in NumPy. It changes `memory` in place.

        `scores` [E, T, ...] are from `episodic_reward` if the bonus has that, and else from `call`.
        """
        return scores

    def __add__(self, other: "Bonus") -> "Bonus":
        return self._combined("+", other)

    def __mul__(self, other: "Bonus") -> "Bonus":
        return self._combined("*", other)

    def _combined(self, sign: str, other: "Bonus") -> "Bonus":
        from tf_curiosity.bonuses.combined import Combined  # It is a subclass.

        return Combined(sign, self, other) if isinstance(other, Bonus) else NotImplemented

    def rewards(self, rollout: Rollout) -> tf.Tensor:
        """What `call` gives, as [E, T, ...]."""
        return by_step(self(*transitions(rollout)), rollout.steps)

    def observe(self, observations: np.ndarray) -> None:
        """Add raw observations [N, ...] to any running statistics."""

    def prepare(self, rollout: Rollout) -> dict[str, tf.Tensor]:
        """Extras [E, T, ...] for `training_loss` that stay the same throughout an update."""
        return {}

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, Any]:
        """Random extras for one optimiser step on a minibatch of `shape` (E, T)."""
        return {}

    def training_loss(self, rollout: Rollout) -> tf.Tensor:
        """A mean over the steps. By default that of `call`, but an embedding stays as it began."""
        scores = self.rewards(rollout)
        return tf.reduce_mean(scores) if scores.shape.rank == 2 else tf.zeros(())

    def diagnostics(self, minibatch: Rollout) -> dict[str, tf.Tensor]:
        """Scalars to log about a whole minibatch."""
        return {}

    # The rest serves this package's learners and forks, and is free to change.

    @property
    def is_episodic(self) -> bool:
        return type(self).episodic_reward is not Bonus.episodic_reward

    @property
    def has_memory(self) -> bool:
        return self.is_episodic or type(self).lifelong_rewards is not Bonus.lifelong_rewards

    def as_remembered(self, steps: Steps) -> Steps:
        """What `start_episode` and `episodic_reward` get of them."""
        return steps

    @property
    def call_is_reward(self) -> bool:
        """Whether an export of `call` gives what training used."""
        return type(self).rewards is Bonus.rewards

    def observe_rollout(self, rollout: Rollout) -> None:
        for observations in np.asarray(rollout.observations):
            self.observe(observations[:-1])

    def describe(self) -> dict[str, Any]:
        """Its class and the arguments that shape what it computes, as far as JSON holds them."""
        made = self._made_with
        given = signature(type(self).__init__).bind(self, *made.args, **made.keywords)
        given.apply_defaults()
        kinds = {name: each.kind for name, each in given.signature.parameters.items()}
        named = {k: x for k, x in given.arguments.items() if kinds[k] != Parameter.VAR_KEYWORD}
        _, *arguments = (named | given.kwargs).items()
        dump = functools.partial(json.dumps, default=_described, skipkeys=True)
        described = {name: dump(value) for name, value in arguments if name != "seed"}
        return {"its class": type(self).__name__} | described

    def losses_on(self, minibatch: Rollout) -> dict[str, Loss]:
        """With their gradients, by the names under which they are logged."""
        return {"auxloss": differentiate(self.training_loss, self, minibatch)}

    def transition_specs(self) -> FlatTransitions:
        """The arguments of `call`, for a batch of any size."""
        observations, actions = self.observation_space, self.action_space
        observation = tf.TensorSpec((None, *observations.shape), observations.dtype)
        action = tf.TensorSpec((None, *actions.shape), action_dtype(actions))
        return FlatTransitions(observation, action, observation)

    def blank_transition(self) -> FlatTransitions:
        return FlatTransitions(
            *(tf.zeros((1, *x.shape[1:]), x.dtype) for x in self.transition_specs())
        )

    def build_from_config(self, config: dict[str, Any]) -> None:
        """Keras calls this as it loads a bonus that had been used."""
        self.make_variables()

    def make_variables(self) -> None:
        """Keras makes them at the first call, and some layers serve only the loss."""
        blank, action, _ = doubled(self.blank_transition())
        reward, rows = self(blank, action, blank), len(blank)
        shape = reward.shape[:1] if self.has_memory else reward.shape
        if shape != (rows,) or reward.dtype != tf.float32:
            raise ValueError(
                f"`call` gives {reward.dtype.name} {reward.shape} for a batch of {rows}, not "
                f"float32 ({rows},)"
            )
        rollout = as_rollout(blank, action, blank)
        draws = self.draw(np.random.default_rng(0), (rows, 1))
        extras = self.prepare(rollout) | tf.nest.map_structure(tf.constant, draws)
        self.training_loss(rollout.with_extras(extras))


def _described(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return value.describe() if isinstance(value, Bonus) else type(value).__name__
