"""Playing a policy in a vector environment, one rollout after another."""

import time
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_curiosity.envs.environment import Episode
from tf_curiosity.envs.vector import VectorEnv
from tf_curiosity.networks.slices import map_slices, slice_size
from tf_curiosity.policies.policy import Policy, sample
from tf_curiosity.rollout import Rollout
from tf_curiosity.state import State

# Acting has few observations to share between the cores, so each counts as this many samples.
_ACTING_WEIGHT = 16


class Collected(NamedTuple):
    rollout: Rollout
    episodes: list[tuple[int, Episode]]  # each with the count of agent steps at its end
    policy_seconds: float


class Collector:
    def __init__(self, envs: VectorEnv, policy: Policy, nsteps: int) -> None:
        self.envs, self._policy, self.nsteps = envs, policy, nsteps
        self.env_steps = 0
        count, space = envs.num_envs, envs.observation_space
        self._observations = np.zeros((count, *space.shape), space.dtype)
        self._news = np.ones(count, np.float32)
        self.policy_state = np.zeros((count, policy.state_size), np.float32)
        self._no_draws = np.full((count, policy.num_actions), 0.5, np.float32)
        inputs = self._observations, self._news, self.policy_state, self._no_draws
        self._act = tf.function(self._act_in_slices, autograph=False).get_concrete_function(
            *(tf.TensorSpec(array.shape, array.dtype) for array in inputs)
        )

    def start_episodes(self) -> None:
        self._observations = self.envs.reset()
        self._news = np.ones_like(self._news)

    def collect(self, rng: np.random.Generator) -> Collected:
        rollout = self._empty_rollout()
        episodes: list[tuple[int, Episode]] = []
        policy_seconds = 0.0
        for t in range(self.nsteps):
            rollout.observations[:, t], rollout.news[:, t] = self._observations, self._news
            started = time.perf_counter()
            actions, rollout.neglogp[:, t], rollout.values[:, t], self.policy_state = self._ask(
                rng.random(self._no_draws.shape, np.float32)
            )
            policy_seconds += time.perf_counter() - started

            step = self.envs.step(actions)
            rollout.actions[:, t], rollout.rewards[:, t] = actions, step.rewards
            self._observations, self._news = step.observations, step.dones.astype(np.float32)
            self.env_steps += self.envs.num_envs
            episodes += [(self.env_steps, episode) for episode in step.episodes]

        # The next rollout acts on these observations, so only their values are kept.
        rollout.observations[:, -1], rollout.news[:, -1] = self._observations, self._news
        _, _, rollout.values[:, -1], _ = self._ask(self._no_draws)
        return Collected(rollout, episodes, policy_seconds)

    def _ask(self, uniform: np.ndarray) -> list[np.ndarray]:
        inputs = self._observations, self._news, self.policy_state, uniform
        return [output.numpy() for output in self._act(*map(tf.convert_to_tensor, inputs))]

    def _act_in_slices(self, *inputs: tf.Tensor) -> tuple[tf.Tensor, ...]:
        def act(part: tuple[tf.Tensor, ...]) -> tuple[tf.Tensor, ...]:
            observation, new, state, uniform = part
            distribution, values, state = self._policy.one_step(observation, new, state)
            action = sample(distribution, uniform)
            return action, -distribution.log_prob(action), values, state

        return map_slices(act, inputs, slice_size(self.envs.num_envs, _ACTING_WEIGHT))

    def _empty_rollout(self) -> Rollout:
        steps = self.envs.num_envs, self.nsteps
        with_last = self.envs.num_envs, self.nsteps + 1
        space = self.envs.observation_space
        return Rollout(
            observations=np.empty((*with_last, *space.shape), space.dtype),
            news=np.empty(with_last, np.float32),
            actions=np.empty(steps, np.int32),
            rewards=np.empty(steps, np.float32),
            neglogp=np.empty(steps, np.float32),
            values=np.empty((*with_last, len(self._policy.value_names)), np.float32),
            initial_state=self.policy_state,
            extras={},
        )

    def get_state(self) -> State:
        return {
            "envs": self.envs.get_state(),
            "env_steps": self.env_steps,
            "observations": self._observations,
            "news": self._news,
            "policy_state": self.policy_state,
        }

    def set_state(self, state: State) -> None:
        self.envs.set_state(state["envs"])
        self.env_steps = state["env_steps"]
        self._observations, self._news = state["observations"], state["news"]
        self.policy_state = state["policy_state"]
