"""Playing episodes through an export's signatures."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.config.commands import EvaluateSettings
from tf_curiosity.envs.environment import Environment, Episode
from tf_curiosity.envs.faults import environment_faults
from tf_curiosity.envs.multi_task import MultiTask
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.errors import UserError
from tf_curiosity.execution.compiling import compile_for_arrays
from tf_curiosity.serving.evaluation import Evaluation
from tf_curiosity.serving.signatures import Signatures
from tf_curiosity.serving.video import filming

# From the inputs of one step, to its action and the next state, if there is one.
_Act = Callable[..., tuple[np.ndarray, np.ndarray]]


def play(
    signatures: Signatures,
    environment: EnvironmentSpec,
    settings: EvaluateSettings,
    num_agents: int | None,
) -> Evaluation:
    agents = _chosen(settings.agent, num_agents)
    rng = np.random.default_rng(settings.seed)
    env = environment.make(seed=int(rng.integers(2**31)))
    act = _acting(signatures["serving_default" if settings.greedy else "sample"])
    with contextlib.closing(env), filming(settings.video, env) as record:
        played = {
            agent: [_episode(act, agent, env, rng, record) for _ in range(settings.episodes)]
            for agent in agents
        }
    each = {agent: _evaluation(episodes) for agent, episodes in played.items() if num_agents}
    return dataclasses.replace(_evaluation([*itertools.chain(*played.values())]), agents=each)


def _chosen(agent: int | None, num_agents: int | None) -> Sequence[int]:
    if agent is None:
        return range(num_agents or 1)
    if agent >= (num_agents or 0):
        fix = f"give one from 0 to {num_agents - 1}" if num_agents else "leave it out"
        raise UserError(f"--agent={agent} is not among this run's agents; {fix}.")
    return [agent]


def _evaluation(episodes: list[Episode]) -> Evaluation:
    return Evaluation([e.total_reward for e in episodes], [e.length for e in episodes])


def _acting(signature: tf.types.experimental.ConcreteFunction) -> _Act:
    specs = signature.structured_input_signature[1]
    # A user's own convolutions, and those in some exports, are slow on a batch of one: see
    # `networks.convolution.convolve`. The first row's draws do not depend on the second.
    rows = 2 if specs["observation"].shape.rank > 2 else 1
    shapes = {k: [size or rows for size in spec.shape] for k, spec in specs.items()}

    def first_row(*inputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        outputs = signature(**dict(zip(specs, inputs, strict=True)))
        return outputs["action"][0], outputs["state"][0] if "state" in specs else tf.zeros(())

    compiled = compile_for_arrays(first_row, jit_compile=False)

    def act(**given: Any) -> tuple[np.ndarray, np.ndarray]:
        return compiled(
            *(np.full(shapes[k], given[k], spec.dtype.as_numpy_dtype) for k, spec in specs.items())
        )

    return act


def _episode(
    act: _Act, agent: int, env: Environment, rng: np.random.Generator, record: Callable[[], None]
) -> Episode:
    episode_seed = int(rng.integers(2**31))
    with environment_faults():
        observation, episode = env.reset(), None
    record()
    action, state, reward = np.zeros(()), np.zeros(()), 0.0
    steps = itertools.count()
    while episode is None:
        step = next(steps)
        action, state = act(
            observation=observation,
            state=state,
            new=step == 0,
            seed=(episode_seed, step),
            agent=agent,
            task=env.label if isinstance(env, MultiTask) else 0,
            previous_action=action,
            previous_reward=reward,
        )
        with environment_faults():
            observation, reward, episode, terminal, *_ = env.step(action.tolist())
            if terminal and not episode:  # A lost life
                observation = env.reset()
        record()
    return episode
