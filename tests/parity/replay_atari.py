"""Replays of the Atari pipelines, through the worker processes that training uses."""

import zlib

import numpy as np

from tf_curiosity.algorithms.rnd.settings import RndSettings
from tf_curiosity.envs.rnd_atari import RndAtari, legacy_gym_generator
from tf_curiosity.envs.vector import VectorEnv


def atari_frames(case):
    env = RndAtari(
        case.settings["env"],
        seed=0,
        max_episode_steps=len(case["actions"]) + 1,
        sticky_probability=0.0,
        clip_rewards=False,
    )
    assert env.action_space.n == case.settings["num_actions"]
    frames, rewards, dones, rooms = [env.reset()[..., -1]], [], [], []
    for action in case["actions"]:
        observation, reward, episode, *_ = env.step(action)
        rooms.append(env.room())
        frames.append((observation if episode is None else env.reset())[..., -1])
        rewards.append(reward)
        dones.append(episode is not None)
    return {
        "out/frame_crc32": [zlib.crc32(frame.tobytes()) for frame in frames],
        "out/reward": rewards,
        "out/done": dones,
        "out/room": rooms,
    }


def rnd_atari(case):
    settings = case.settings
    seeds = range(settings["seed"], settings["seed"] + settings["num_env"])
    for seed, draws in zip(seeds, case["sticky_u"], strict=True):
        ours = legacy_gym_generator(seed).random_sample(len(draws))
        np.testing.assert_array_equal(ours.astype(draws.dtype), draws)

    spec = RndSettings(
        env=settings["env"], max_episode_steps=settings["max_episode_steps"]
    ).environment()
    spec.options["frame_stack"] = settings["frame_stack"]
    with VectorEnv(spec, seeds) as envs:
        first = envs.reset()
        steps = [envs.step(actions) for actions in case["acs"].T]

    observations = np.stack([first, *(step.observations for step in steps)], axis=1)
    episodes = [
        (t, env, episode.total_reward, episode.length, sum(2**room for room in episode.rooms))
        for t, step in enumerate(steps)
        for env, episode in zip(np.flatnonzero(step.dones), step.episodes, strict=True)
    ]
    return {
        "out/obs_sum": observations.sum(axis=(2, 3)),
        "out/obs_crc": [[zlib.crc32(each.tobytes()) for each in env] for env in observations],
        "out/obs": observations[:, case["obs_steps"]],
        "out/rews": np.stack([step.rewards for step in steps], axis=1),
        "out/dones": np.stack([step.dones for step in steps], axis=1),
        "out/episodes": np.reshape(episodes, (-1, 5)),
    }


REPLAYS = {"atari_frames": atari_frames, "rnd_atari": rnd_atari}
