"""MiniGrid's tasks, with no wrapper from the user."""

import gymnasium
import numpy as np
import pytest

import tf_curiosity
from tests.helpers import slow, tiny, tiny_loop, tiny_settings
from tf_curiosity.config.bonuses import BUILT_IN
from tf_curiosity.envs.as_gymnasium import as_gymnasium
from tf_curiosity.networks.codes import OneHotCells

DOOR_KEY = "MiniGrid-DoorKey-5x5-v0"


def task_of(env_id, **flags):
    return tiny_settings("ppo2", env=env_id, max_episode_steps=10**4, **flags).environment().make(0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "kwargs"),
    [
        ("MiniGrid-DoorKey-5x5", {"agent_view_size": 3}),
        ("MiniGrid-MultiRoom-N7-S4", {}),
        ("MiniGrid-KeyCorridorS3R1", {"agent_view_size": 9}),
        ("MiniGrid-ObstructedMaze-1Dlhb", {}),
        ("MiniGrid-Dynamic-Obstacles-5x5", {}),
        ("MiniGrid-LavaCrossingS9N2", {}),
        ("BabyAI-OpenDoor", {}),
    ],
)
def test_views_are_minigrids_own_and_keys_tell_its_states_apart(name, kwargs):
    ours = task_of(f"{name}-v0", observation_keys="image", env_kwargs=kwargs)
    theirs, rng, states = gymnasium.make(f"{name}-v0", **kwargs), np.random.default_rng(0), {}
    for seed in range(4):
        np.testing.assert_equal(ours._start(seed), theirs.reset(seed=seed)[0]["image"])
        for action in rng.integers(min(ours.action_space.n, 6), size=120).tolist():
            step, (seen, reward, *ends, _) = ours.step(action), theirs.step(action)
            np.testing.assert_equal(
                (step.observation, step.reward, step.done), (seen["image"], reward, any(ends))
            )
            task = theirs.unwrapped
            load = task.carrying and task.carrying.encode()
            state = task.grid.encode().tobytes(), *map(int, task.agent_pos), task.agent_dir, load
            assert states.setdefault(state, step.state_keys[1]) == step.state_keys[1]
            if step.done:
                break
    assert len(set(states.values())) == len(states) > 4


@pytest.mark.parametrize(
    ("wrapper", "largest"),
    [
        ("ImgObsWrapper", 10),
        ("FullyObsWrapper", 10),
        ("OneHotPartialObsWrapper", 1),
        ("RGBImgPartialObsWrapper", 255),
    ],
)
def test_codes_get_their_true_range_and_pixels_keep_theirs(wrapper, largest):
    task = task_of(DOOR_KEY, env_wrapper=f"minigrid.wrappers:{wrapper}")
    assert task.observation_space.high.max() == largest
    assert task.reset() in task.observation_space


def test_a_users_loop_gets_the_true_range_too():
    env = as_gymnasium(tiny_settings("ppo2", env=DOOR_KEY).environment(), None, {})
    assert env.observation_space["image"].high.max() == 10


def test_cells_are_read_one_hot():
    codes = OneHotCells([2, 1, 1, 0])(np.float32([[[[2, 0, 1, 0], [1, 1, 0, 0]]]]))
    np.testing.assert_equal(codes.numpy(), [[[[0, 1, 0, 1], [1, 0, 1, 0]]]])


def test_dqn_reads_the_view_with_its_mlp():
    assert not tiny_settings("dqn", config="dqn_cartpole", env=DOOR_KEY).qf.filters


@pytest.mark.parametrize("algorithm", ["ppo2", *slow("rnd", "dqn")])
def test_counts_tell_states_apart_that_look_alike(algorithm):
    def mean_bonus(key):
        flags = {"env": "MiniGrid-Empty-16x16-v0", "env_kwargs": {"agent_view_size": 3}}
        flags |= {"bonus": "counts", "bonus_kwargs": {"key": key}, "observation_keys": "image"}
        with tiny_loop(algorithm, **flags) as (_, loop):
            rows = [loop.iterate().row for _ in range(4)]
        return next(filter(None, rows[::-1]))[
            "rewintmean_unnorm" if algorithm == "rnd" else "bonus/raw_mean"
        ]

    assert mean_bonus("state") > mean_bonus("observation")


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["curiosity", "actor_critic", "trpo"])
def test_the_id_alone_is_enough(algorithm, tmp_path):
    run = tf_curiosity.train(algorithm, **tiny(algorithm, env=DOOR_KEY, logdir=tmp_path)[1])
    assert tf_curiosity.evaluate(run, episodes=1, video=tmp_path / "video.mp4").lengths


@pytest.mark.parametrize("name", sorted(BUILT_IN.keys() - {"rnd_dynamics", "curiosity"}))
def test_each_bonus_has_a_preset(name):
    settings = tiny_settings("ppo2", config=f"ppo2_minigrid_{name}", env=DOOR_KEY)
    assert (settings.bonus, settings.network) == (name, "grid")
    assert not settings.flags_without_effect(settings.environment().spaces())
