"""Playing a clean game, while a copy of each frame with boxes of noise is scored beside it."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_curiosity.algorithms.bottleneck import grad_cam
from tf_curiosity.envs.noise_boxes import draw_boxes, draw_cells
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.execution.compiling import compile_once


class Moment(NamedTuple):
    step: int
    screen: np.ndarray
    noisy_frame: np.ndarray
    # Each for the clean observation, and then for the noisy one:
    bonuses: np.ndarray
    policy_maps: np.ndarray
    bonus_maps: np.ndarray


def watch(agent: Any, environment: EnvironmentSpec, seed: int) -> Iterator[Moment]:
    policy, bonus, rng = agent.policy, agent.bonus, np.random.default_rng(seed)

    @compile_once
    def look(
        both: tf.Tensor, new: tf.Tensor, state: tf.Tensor, noise: tf.Tensor
    ) -> list[tf.Tensor]:
        output = policy.one_step(both[:1], new, state, {})
        action = policy.head.sample(output.distribution, noise)
        news, states, actions = (tf.repeat(x, 2, 0) for x in (new[None], state, action[None]))
        return [
            action,
            output.state,
            bonus.encode(both).divergence(),
            grad_cam.of_policy(policy, both[:, None], news, states, actions).maps,
            grad_cam.of_bonus(bonus, both).maps,
        ]

    with contextlib.closing(environment.make(int(rng.integers(2**31)))) as env:
        observation, new, state = env.reset(), True, tf.zeros((1, policy.state_size))
        for step in itertools.count():
            both = np.stack([observation, observation])
            both[1, ..., -1] += draw_boxes(rng, draw_cells(rng))
            noise = policy.head.draw(rng, (1,))
            action, state, *scores = look(both, np.array([new], np.float32), state, noise)
            yield Moment(step, env.render(), both[1, ..., -1], *map(np.asarray, scores))
            observation, _, episode, *_ = env.step(int(action[0]))
            if new := episode is not None:
                observation = env.reset()
