"""The agents of the episodic loop, which sample their actions."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.envs.environment import Environment
from tf_curiosity.envs.multi_task import MultiTask
from tf_curiosity.envs.normalize import Normalization
from tf_curiosity.envs.spaces import Spaces, observation_dtype
from tf_curiosity.execution.compiling import compile_for_arrays
from tf_curiosity.networks.distributions import Distribution, parameters
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.policies.stochastic import GaussianMLPTaskEmbeddingPolicy, StochasticPolicy
from tf_curiosity.training.agent import Signatures, signature
from tf_curiosity.training.normalized_agent import NormalizedAgent
from tf_curiosity.value_functions.baseline import Baseline


class StochasticAgent(NormalizedAgent):
    """Its `baseline` serves training alone, and is no part of an export."""

    policy: StochasticPolicy

    def __init__(
        self,
        spaces: Spaces,
        normalization: Normalization,
        networks: dict[str, keras.Model],
        baseline: Baseline,
    ) -> None:
        super().__init__(spaces, normalization, networks)
        self.policy, self.baseline = networks["policy"], baseline

    def actor(self, n_envs: int) -> "Actor":
        return Actor(self, n_envs)

    def signatures(self) -> Signatures:
        head, inputs = self.policy.head, self._input_specs()

        def greedy(**given: tf.Tensor) -> Tensors:
            distribution = self._serve(**given)
            outputs = self.in_task_units(head.outputs(distribution))
            action = head.executed(self.in_task_units(distribution.mode()))
            return {"action": action, head.output_name: outputs}

        def sampled(**given: tf.Tensor) -> Tensors:
            noise = head.draw_in_graph(given["seed"], tf.shape(given["observation"])[0])
            action = head.sample(self._serve(**given), noise)
            return {"action": head.executed(self.in_task_units(action))}

        return {
            "serving_default": signature(greedy, **inputs),
            "sample": signature(sampled, **inputs, seed=((2,), tf.int32)),
        }

    def _input_specs(self) -> dict[str, tuple[Any, Any]]:
        space = self.spaces.observation_space
        return {"observation": ((None, *space.shape), space.dtype)}

    def _serve(self, **given: tf.Tensor) -> Distribution:
        return self.policy(self.seen(given["observation"]))


class TaskAgent(StochasticAgent):
    """Has an `inference` network too. Its export takes the index of a `task`."""

    policy: GaussianMLPTaskEmbeddingPolicy

    def actor(self, n_envs: int) -> "Actor":
        return _TaskActor(self, n_envs)

    def _input_specs(self) -> dict[str, tuple[Any, Any]]:
        return super()._input_specs() | {"task": ((None,), tf.int32)}

    def _serve(self, **given: tf.Tensor) -> Distribution:
        encoder = self.policy.encoder
        tasks = tf.gather(tf.eye(encoder.input_size), given["task"])  # It refuses a stray index.
        latents, std = parameters(encoder(tasks))
        if "seed" in given:  # Its first half lasts for an episode, and so the latent does.
            latents += std * tf.random.stateless_normal(tf.shape(std), [given["seed"][0], -1])
        return self.policy(self.seen(given["observation"]), latents)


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


class _TaskActor(Actor):
    def __init__(self, agent: TaskAgent, n_envs: int) -> None:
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
