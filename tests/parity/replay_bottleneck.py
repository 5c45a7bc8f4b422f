"""Replays of the bottleneck's cases."""

import numpy as np
import tensorflow as tf

from tests.parity import forks
from tests.parity.scripted import ScriptedEnvs
from tf_curiosity.algorithms.bottleneck import assembly, grad_cam
from tf_curiosity.algorithms.bottleneck.settings import BottleneckSettings
from tf_curiosity.algorithms.bottleneck.variable_names import original_variables
from tf_curiosity.algorithms.rnd import parts
from tf_curiosity.networks.tensors import by_step, merge_axes


def agent_of(case):
    settings = forks.settings_of(case, BottleneckSettings)
    agent = assembly.build_agent(settings, forks.spaces_of(case))
    case.assign(original_variables(agent))
    forks.set_statistics(case, agent.bonus.normaliser)
    return settings, agent


def bottleneck_loss(case):
    settings, agent = agent_of(case)
    batch = forks.one_minibatch(case, agent, [case["mask_u"], case["eps"]])
    code = agent.bonus.encode(merge_axes(batch.observations[:, 1:]))
    value = agent.bonus.value(code.sample(merge_axes(batch.extras["noise"])))[:, 0]
    rows = {"out/mu": code.mean, "out/sigma": code.std, "out/v": value}
    learner = parts.build_learner(settings, agent)
    return (
        forks.forward(agent, batch)
        | forks.backward(case, learner, original_variables(agent), batch, "out/loss/")
        | {name: by_step(each, batch.steps) for name, each in rows.items()}
    )


def bottleneck_update(case):
    settings, agent = agent_of(case)
    rng = forks.scripted_generator(case, case["actions"], [], case["mask_u"], case["eps"])
    loop = assembly.build_loop(settings, agent, forks.scripted_envs(case), rng)

    def after_iteration():
        return forks.read_statistics(agent.bonus.normaliser) | {
            "reward_var": loop.learner.advantages.scaler.moments.var,
            "rew_counter": agent.bonus.counter.count.numpy(),
        }

    count = case.settings["n_rollouts"]
    return forks.Training(loop, original_variables(agent), count, after_iteration).stacked()


def bottleneck_gradcam(case):
    _, agent = agent_of(case)
    observations, actions = tf.constant(case["obs"]), case["actions"]
    news, state = tf.zeros(actions.shape), tf.zeros((len(actions), agent.policy.state_size))
    of_policy = grad_cam.of_policy(agent.policy, observations[:, :-1], news, state, actions)
    of_bonus = grad_cam.of_bonus(agent.bonus, merge_axes(observations[:, 1:]))
    return {
        "out/cams": of_policy.maps,
        "out/cams_aux": of_bonus.maps,
        "out/channel_weights": of_policy.channel_weights,
        "out/channel_weights_aux": of_bonus.channel_weights,
    }


class BoxDraws:
    """The original's draws, of the step that `random` begins."""

    def __init__(self, case):
        self._case, self._step = case, -1

    def random(self, shape, dtype):
        self._step += 1
        hit = self._case["hit"][self._step].astype(bool)
        self._boxes = iter(self._case["noise"][self._step, hit])
        return np.where(hit, 0, 1)

    def permutation(self, count):
        return self._case["order"][self._step]

    def integers(self, low, high):
        assert low <= self._case["count"][self._step] < high
        return self._case["count"][self._step]

    def standard_normal(self, shape, dtype):
        return next(self._boxes)[: shape[0]]


def bottleneck_distractor(case):
    levels = case["level"].T.astype(np.uint8)
    news = np.pad(case["dones"].T, [(1, 0), (0, 0)], constant_values=1).astype(bool)
    stack, stacks = np.zeros((levels.shape[1], 4), np.uint8), []
    for level, new in zip(levels, news, strict=True):
        stack = np.column_stack([stack[:, 1:] * ~new[:, None], level])
        stacks.append(np.broadcast_to(stack[:, None, None], (len(stack), 84, 84, 4)))
    clean = ScriptedEnvs([(np.array(stacks), np.zeros(levels.shape), news)], num_actions=2)

    envs = assembly.with_distractor(
        forks.settings_of(case, BottleneckSettings), clean, BoxDraws(case)
    )
    seen, groups = [envs.reset()], [slice(0, 1), slice(1, None)][: envs.num_envs]
    for _ in levels[1:]:
        envs.begin_step(slice(None), None)
        seen.append(np.concatenate([envs.finish_step(rows).observations for rows in groups]))
    return {"out/obs": np.stack(seen, axis=1)}


REPLAYS = {
    "bottleneck_distractor": bottleneck_distractor,
    "bottleneck_gradcam": bottleneck_gradcam,
    "bottleneck_loss": bottleneck_loss,
    "bottleneck_update": bottleneck_update,
}
