"""Odd spaces and habits. Each task trains rightly, or is refused in a line with the true cause."""

import contextlib
import random

import numpy as np
import psutil
import pytest
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

import tf_curiosity
from tests import awkward
from tests.helpers import (
    assert_same_run,
    is_gone,
    kill,
    read_rows,
    results,
    slow,
    start_training,
    tiny,
    tiny_settings,
    wait_until,
)
from tf_curiosity import baselines
from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.envs.action_map import ActionMap
from tf_curiosity.envs.spaces import random_actions
from tf_curiosity.envs.vector import VectorEnv

AWKWARD, GUESS, ECHO = (f"tests.awkward:{name}-v0" for name in ("Awkward", "Guess", "Echo"))
ONLY = {
    "dqn": "discrete",
    "action_balance": "discrete",
    "ddpg": "box",
    "td3": "box",
    "te_ppo": "box",
}


def train(algorithm, logdir, **flags):
    own = {"tasks": [{}, {}], "mode": "vanilla"} if algorithm == "te_ppo" else {}
    limit = {"max_episode_steps": awkward.LENGTH}
    return tf_curiosity.train(algorithm, **tiny(algorithm, logdir=logdir, **own | limit | flags)[1])


def returns_of(run):
    return np.array([float(row["return"]) for row in read_rows(run / "episodes.csv")])


def is_served(algorithm, space):
    if isinstance(space, Box):
        return space.dtype.kind == "f" and space.low.size and ONLY.get(algorithm) != "discrete"
    if isinstance(space, Discrete):
        return ONLY.get(algorithm) != "box"
    return algorithm in ("ppo2", "rnd", "curiosity", "bottleneck", "multi_head")


CASES = [(name, 10 * index + k) for index, name in enumerate(ALGORITHMS) for k in range(4)]
QUICK_CASES = [("ppo2", 200), ("ppo2", 201), ("ddpg", 202), ("vpg", 203)]


@pytest.mark.parametrize(("algorithm", "draw"), [*QUICK_CASES, *slow(*CASES)])
def test_a_drawn_task_trains_resumes_and_exports_or_is_refused(algorithm, draw, tmp_path):
    kwargs = {"draw": draw, "actions": ONLY.get(algorithm) if draw % 10 else None}
    task, children = awkward.Awkward(**kwargs, habits=[]), set(psutil.Process().children(True))
    flags = {"env": AWKWARD, "env_kwargs": kwargs}
    if algorithm == "actor_critic" and len(task.observation_space.shape) == 3:
        flags["policy"] = "CNNPolicy"
    if not is_served(algorithm, task.action_space):
        with pytest.raises(tf_curiosity.UserError, match="has actions in"):
            train(algorithm, tmp_path / "run", **flags)
        return

    whole = train(algorithm, tmp_path / "whole", **flags, num_timesteps=192)
    assert ((returns_of(whole) > 7) & (returns_of(whole) < 7.07)).all()
    assert len(set(returns_of(whole))) == len(returns_of(whole)) > 8
    stopped = {"config": whole / "flags.cfg", "num_timesteps": 64, "logdir": tmp_path / "parts"}
    parts = tf_curiosity.resume(tf_curiosity.train(algorithm, **stopped), num_timesteps=192)
    assert_same_run(parts, whole)

    # The task itself checks the export's actions.
    export = tf_curiosity.export(whole, tmp_path / "export")
    of_export = tf_curiosity.evaluate(export, episodes=2, env=AWKWARD)
    assert of_export == tf_curiosity.evaluate(whole, episodes=2)
    left = set(psutil.Process().children(True)) - children
    assert all(is_gone(each) or "resource_tracker" in str(each.cmdline()) for each in left)


@pytest.mark.parametrize("algorithm", ["rnd", "ppo2", "actor_critic", "ddpg"])
def test_any_drawn_task_takes_a_policys_actions_and_replays(algorithm):
    for draw in range(100):
        habits = [each for each in awkward.HABITS[:5] if draw % 3]
        kwargs = {"draw": draw, "habits": habits}
        spec = tiny_settings(algorithm, env=AWKWARD, env_kwargs=kwargs).environment()
        try:
            envs = [spec.make(seed) for seed in (1, 2, 1)]
        except tf_curiosity.UserError as error:
            assert "has actions in" in str(error)  # noqa: PT017
            assert not is_served(algorithm, awkward.Awkward(**kwargs).action_space)
            continue
        first, other, restored = envs
        actions = random_actions(first.action_space, np.random.default_rng(draw), 6).tolist()
        seen = [first.reset(), other.reset()]
        for action in actions[:3]:  # The other copy's draws must not matter.
            seen += [first.step(action).observation, other.step(action).observation]
        assert len({id(each) for each in seen}) == len(seen)
        restored.set_state(first.get_state())
        for action in actions[3:]:
            np.testing.assert_equal(restored.step(action), first.step(action))
        for env in envs:
            env.close()


@pytest.mark.parametrize("scaled", ["all", "far"])
def test_a_policys_range_falls_within_any_bounds_and_spans_those_that_are_scaled(scaled):
    for draw in range(200):
        rng = np.random.default_rng(draw)
        space = awkward.draw_actions(rng, "box")
        mapping = ActionMap(space, scaled)
        ends = np.repeat([[-1.0], [1.0]], mapping.space.shape[0], axis=1)
        lowest, highest = mapping.to_task(np.clip(ends, mapping.space.low, mapping.space.high))
        bounded = (space.low > -1e9) & (space.high < 1e9)
        spans = bounded & (space.low < space.high)
        spans &= scaled == "all" or (space.low > 0) | (space.high > 50) | (space.high < 0.01)
        np.testing.assert_allclose(lowest[spans], space.low[spans], atol=1e-6)
        np.testing.assert_allclose(highest[spans], space.high[spans], atol=1e-6)
        assert (np.where(bounded, 2, highest - lowest) == 2).all()
        assert np.where(bounded, True, (lowest >= space.low) & (highest <= space.high)).all()
        np.testing.assert_allclose(mapping.to_policy(mapping.to_task(ends)), ends, atol=1e-3)


def test_ordinary_bounds_are_left_as_the_originals_have_them():
    for low, high in (-1, 1), (-0.1, 0.1), (-0.4, 0.4), (-3, 3), (0, 1):
        assert ActionMap(Box(low, high, (2,)), "far").is_identity


@pytest.mark.parametrize(
    ("algorithm", "flags"),
    [
        ("ddpg", {"normalize": 0, "sigma": 5}),
        ("ppo2", {}),
        *slow(("td3", {}), ("vpg", {}), ("actor_critic", {}), ("curiosity", {})),
    ],
)
def test_training_tries_actions_all_over_wide_bounds_beside_an_open_one(algorithm, flags, tmp_path):
    kwargs = {"low": [5, 100], "high": [1e38, 300]}
    run = train(algorithm, tmp_path / "run", env=ECHO, env_kwargs=kwargs, **flags)
    assert np.histogram(returns_of(run), 4, (100, 300))[0].all()
    model = tf.saved_model.load(tf_curiosity.export(run, tmp_path / "export"))
    greedy = model.signatures["serving_default"]
    spec = greedy.structured_input_signature[1]["observation"]
    ((first, second),) = greedy(observation=tf.zeros((1, spec.shape[1]), spec.dtype))["action"]
    assert 5 <= first < 9
    assert 100 < second <= 300
    if algorithm == "ppo2":
        policy = baselines.load_policy(run)
        np.testing.assert_allclose(policy.step([0.0])[0], [[first, second]], rtol=1e-5)
        assert np.abs(policy.score_matrix([0.0], [first, second])[0, :-2]).max() < 1e-3


@pytest.mark.parametrize(
    ("algorithm", "flags"),
    [
        ("ppo2", {"network": "cnn_small"}),
        *slow(("ppo2", {}), ("actor_critic", {"policy": "CNNPolicy"}), ("dqn", {}), ("vpg", {})),
    ],
)
def test_pictures_of_any_range_give_one_run(algorithm, flags, tmp_path):
    twins = [(255, "uint8"), (1, "float32"), (255, "float32"), (1, "uint8")]
    runs = [
        train(
            algorithm,
            tmp_path / f"{high}_{dtype}",
            env=GUESS,
            env_kwargs={"high": high, "dtype": dtype},
            num_timesteps=128,
            **flags,
        )
        for high, dtype in twins
    ]
    losses = [
        [float(x) for name, x in results(run)[0][0].items() if "loss" in name.lower()]
        for run in runs
    ]
    assert losses[0]
    np.testing.assert_allclose(losses[1:], [losses[0]] * 3, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("algorithm", ["ppo2", *slow("vpg")])
def test_an_export_standardises_observations_far_from_zero_as_training_did(algorithm):
    kwargs = {"low": [-1], "high": [1]}
    flags = {"ppo2": {"vec_normalize": 1}, "vpg": {"normalize": 1, "normalize_obs": 1}}[algorithm]
    settings = tiny_settings(algorithm, env=ECHO, env_kwargs=kwargs, **flags)
    agent = ALGORITHMS[algorithm].assembly().build_agent(settings, settings.environment().spaces())
    offsets = np.random.default_rng(0).normal(size=(50, 1))
    for mean, std in (
        (1e7 + 0.3, 1),
        (-3e9, 2),
        (1.0, 1e-3),
        (2.0**24, 1),
        (-(2.0**30), 1),
        (0.0, 1),
    ):
        for name, variable in agent.variables().items():
            if name.endswith(("/mean", "/var")):
                variable.assign(np.array([mean if name.endswith("mean") else std**2], float))
        found = agent.wrapper.observations(tf.constant(mean + std * offsets))
        np.testing.assert_allclose(found, offsets, atol=2e-2 if std < 1 else 1e-5)


def test_a_task_leaves_the_callers_global_generators_alone():
    kwargs = {"draw": 0, "actions": "discrete", "habits": ["numpy", "random"]}
    spec = tiny_settings("ppo2", env=AWKWARD, env_kwargs=kwargs).environment()
    before = random.getstate(), np.random.get_state(legacy=False)["state"]
    spec.try_out()
    np.testing.assert_equal((random.getstate(), np.random.get_state(legacy=False)["state"]), before)


@pytest.mark.parametrize("from_step", [0, 3])
@pytest.mark.parametrize("source", ["gauss", "randn", "space"])
def test_a_tasks_draws_are_fresh_and_the_same_beside_another_copy(source, from_step):
    kwargs = {"source": source, "from_step": from_step}
    spec = tiny_settings(
        "ppo2", env="tests.awkward:SharedDraws-v0", env_kwargs=kwargs
    ).environment()

    def draws(*seeds):
        with contextlib.ExitStack() as stack:
            envs = [stack.enter_context(contextlib.closing(spec.make(seed))) for seed in seeds]
            for env in envs:
                env.reset()
            shown = np.array([[env.step(0).observation[0] for env in envs] for _ in range(10)])
        return shown[3:, 0].tolist()

    assert len(set(draws(1))) == 7
    assert draws(1) == draws(1, 2)


def test_workers_draw_as_the_trainer_does_and_their_tasks_processes_end_with_them():
    kwargs = {"draw": 0, "actions": "discrete", "habits": awkward.HABITS}
    spec = tiny_settings("ppo2", env=AWKWARD, env_kwargs=kwargs).environment()
    before = set(psutil.Process().children(recursive=True))
    with VectorEnv(spec, [5, 6, 7]) as envs, contextlib.closing(spec.make(7)) as alone:
        np.testing.assert_equal(envs.reset()[2], alone.reset())
        assert envs.step(np.zeros(3, int)).rewards[2] == np.float32(alone.step(0).reward)
        started = set(psutil.Process().children(recursive=True)) - before
        workers = [each.process for each in envs._workers]
    assert [each.exitcode for each in workers] == [0] * len(workers)  # `close` did not hang.
    assert len(started) >= 8 + len(workers)
    assert all(is_gone(each) or "resource_tracker" in str(each.cmdline()) for each in started)


@pytest.mark.parametrize("workers", [0, *slow(1)])
def test_a_tasks_own_process_does_not_keep_a_killed_run_locked(workers, tmp_path):
    kwargs = '{"draw": 0, "actions": "discrete", "habits": ["process"]}'
    flags = {"env": AWKWARD, "env_kwargs": kwargs, "env_workers": workers, "num_timesteps": 10**7}
    process = start_training("ppo2", logdir=tmp_path, **flags)
    wait_until(lambda: read_rows(tmp_path / "progress.csv"))
    orphans = [] if workers else process.children()
    try:
        if workers:
            assert kill(process)
        else:
            process.kill()
            process.wait()
        steps = int(read_rows(tmp_path / "episodes.csv")[-2]["step"]) + 200
        tf_curiosity.resume(tmp_path, num_timesteps=steps)
    finally:
        for each in orphans:
            each.kill()
    assert int(read_rows(tmp_path / "progress.csv")[-1]["env_steps"]) > steps - 64
