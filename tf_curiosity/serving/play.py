"""Playing episodes through an export's signatures."""

import contextlib
import itertools
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf_curiosity.config.commands import EvaluateSettings
from tf_curiosity.envs.environment import Environment, Episode
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.errors import environment_faults
from tf_curiosity.serving.evaluation import Evaluation
from tf_curiosity.serving.video import recording
from tf_curiosity.training.agent import Signatures


def play(
    signatures: Signatures, environment: EnvironmentSpec, settings: EvaluateSettings
) -> Evaluation:
    rng = np.random.default_rng(settings.seed)
    env = environment.make(seed=int(rng.integers(2**31)))
    act = signatures["serving_default" if settings.greedy else "sample"]
    with contextlib.closing(env), recording(settings.video, env) as record:
        episodes = [_episode(act, env, rng, record) for _ in range(settings.episodes)]
    return Evaluation([e.total_reward for e in episodes], [e.length for e in episodes])


def _episode(
    act: tf.types.experimental.ConcreteFunction,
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
    steps = itertools.count()
    while episode is None:
        step = next(steps)
        inputs = {
            "observation": observation[None],
            "state": state,
            "new": [float(step == 0)],
            "seed": [episode_seed, step],
        }
        outputs = act(
            **{k: tf.convert_to_tensor(inputs[k], spec.dtype) for k, spec in specs.items()}
        )
        state = outputs.get("state")
        with environment_faults():
            observation, _, episode, *_ = env.step(outputs["action"].numpy()[0].tolist())
        record()
    return episode
