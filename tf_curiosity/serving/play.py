"""Playing episodes through an export's signatures."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from tf_curiosity.config.commands import EvaluateSettings
from tf_curiosity.envs.environment import Environment, Episode
from tf_curiosity.envs.faults import environment_faults
from tf_curiosity.envs.multi_task import MultiTask
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.errors import UserError
from tf_curiosity.serving.evaluation import Evaluation
from tf_curiosity.serving.video import filming
from tf_curiosity.training.agent import Signatures


def play(
    signatures: Signatures,
    environment: EnvironmentSpec,
    settings: EvaluateSettings,
    num_agents: int | None,
) -> Evaluation:
    agents = _chosen(settings.agent, num_agents)
    rng = np.random.default_rng(settings.seed)
    env = environment.make(seed=int(rng.integers(2**31)))
    act = signatures["serving_default" if settings.greedy else "sample"]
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


def _episode(
    act: tf.types.experimental.ConcreteFunction,
    agent: int,
    env: Environment,
    rng: np.random.Generator,
    record: Callable[[], None],
) -> Episode:
    specs = act.structured_input_signature[1]
    state = tf.zeros((1, specs["state"].shape[1])) if "state" in specs else None
    episode_seed = int(rng.integers(2**31))
    with environment_faults():
        observation, episode = env.reset(), None
    record()
    action, reward = np.zeros(env.action_space.shape, int).tolist(), 0.0
    steps = itertools.count()
    while episode is None:
        step = next(steps)
        inputs = {
            "observation": observation[None],
            "state": state,
            "new": [float(step == 0)],
            "seed": [episode_seed, step],
            "agent": [agent],
            "task": [env.label if isinstance(env, MultiTask) else 0],
            "previous_action": [action],
            "previous_reward": [reward],
        }
        outputs = act(
            **{k: tf.convert_to_tensor(inputs[k], spec.dtype) for k, spec in specs.items()}
        )
        state, action = outputs.get("state"), outputs["action"].numpy()[0].tolist()
        with environment_faults():
            observation, reward, episode, terminal, *_ = env.step(action)
            if terminal and not episode:  # A lost life
                observation = env.reset()
        record()
    return episode
