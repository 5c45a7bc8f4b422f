"""The agent of the episodic loop, which samples its actions."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.envs.environment import Environment
from tf_curiosity.envs.multi_task import MultiTask
from tf_curiosity.envs.normalize import Normalization
from tf_curiosity.envs.spaces import Spaces, observation_dtype
from tf_curiosity.execution.compiling import compile_for_arrays
from tf_curiosity.networks.distributions import parameters
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.training.agent import Agent, Networks, Specs
from tf_curiosity.training.frozen_wrappers import FrozenNormalize
from tf_curiosity.value_functions.baseline import Baseline


class StochasticAgent(Agent):
    """Has a `policy`, and `inference` too if it embeds tasks. No export has the baseline."""

    wrapper: FrozenNormalize

    def __init__(
        self, spaces: Spaces, normalization: Normalization, networks: Networks, baseline: Baseline
    ) -> None:
        super().__init__(spaces, networks, FrozenNormalize(spaces, normalization))
        self.normalization, self.embeds_tasks = normalization, "inference" in networks
        self.policy, self.baseline = networks["policy"], baseline

    def input_specs(self) -> Specs:
        task = {"task": tf.TensorSpec((None,), tf.int32)} if self.embeds_tasks else {}
        return super().input_specs() | task

    def serve(self, inputs: Tensors) -> Tensors:
        head, observation = self.policy.head, self.wrapper.observations(inputs["observation"])
        latents = [self._latents(inputs)] if self.embeds_tasks else []
        distribution = self.policy(observation, *latents)
        if "seed" in inputs:
            noise = head.draw_in_graph(inputs["seed"], tf.shape(observation)[0])
            return {"action": head.executed(self.wrapper.actions(head.sample(distribution, noise)))}
        return {
            "action": head.executed(self.wrapper.actions(distribution.mode())),
            head.output_name: self.wrapper.actions(head.outputs(distribution)),
        }

    def _latents(self, inputs: Tensors) -> tf.Tensor:
        encoder = self.policy.encoder
        tasks = tf.gather(tf.eye(encoder.input_size), inputs["task"])  # It refuses a stray index.
        latents, std = parameters(encoder(tasks))
        if "seed" in inputs:  # Its first half lasts for an episode, and so the latent does.
            latents += std * tf.random.stateless_normal(tf.shape(std), [inputs["seed"][0], -1])
        return latents


class Actor:
    """Samples the actions of several environments with one call of the policy."""

    def __init__(self, agent: StochasticAgent, n_envs: int, *further_inputs: np.ndarray) -> None:
        policy, space = agent.policy, agent.spaces.observation_space
        self.observations = np.zeros((n_envs, *space.shape), observation_dtype(space))
        self._head, self._inputs = policy.head, (self.observations, *further_inputs)
        self._act = compile_for_arrays(
            lambda noise, *inputs: policy.head.sample(policy(*inputs), noise),
            jit_compile=True,
        )

    def start_episode(self, row: int, env: Environment, rng: np.random.Generator) -> dict[str, Any]:
        """Gives what the episode's path records at every step."""
        return {}

    def act(self, rng: np.random.Generator) -> np.ndarray:
        return self._act(self._head.draw(rng, (len(self.observations),)), *self._inputs)


class TaskActor(Actor):
    def __init__(self, agent: StochasticAgent, n_envs: int) -> None:
        encoder = agent.policy.encoder
        self._tasks = np.eye(encoder.input_size, dtype=np.float32)
        self._latents = np.zeros((n_envs, encoder.latent_length), np.float32)
        super().__init__(agent, n_envs, self._latents)
        self._embed = compile_for_arrays(
            lambda task: tf.concat(parameters(encoder(task[None])), 0), jit_compile=False
        )

    def start_episode(self, row: int, env: Environment, rng: np.random.Generator) -> dict[str, Any]:
        assert isinstance(env, MultiTask)
        mean, std = self._embed(self._tasks[env.label])
        self._latents[row] = latent = mean + std * rng.standard_normal(mean.shape, np.float32)
        return {"tasks": self._tasks[env.label], "latents": latent}
