"""Observations that are a Dict, a Tuple, MultiDiscrete or MultiBinary."""

import json

import numpy as np
import pytest
import tensorflow as tf
from gymnasium import spaces
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple

import tf_curiosity
from tests.helpers import slow, tiny, tiny_loop
from tests.tasks import ENTRIES
from tf_curiosity import UserError
from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.envs.entries import by_name
from tf_curiosity.envs.observation_map import ObservationMap
from tf_curiosity.serving.entries import on_entries
from tf_curiosity.serving.signatures import build_signatures
from tf_curiosity.training.agent import Endpoint

TASK = "tests.tasks:Entries-v0"
LEAVES = [
    *(Discrete(3, start=-1), MultiDiscrete([[2, 3]], start=[[5, 0]]), MultiBinary((2, 2, 2))),
    *(Box(-3, 5, (2,)), Box(-np.inf, np.inf, (), np.float64), Box(0, 9, (2, 2), np.int64)),
    *(Box(0, 255, (20, 17, 3), np.uint8), Box(0, 1, (2, 9, 24)), Box(0, 5, (7, 7), np.uint8)),
    Text(4),
]


def map_of(space, *keys):
    return ObservationMap(space, keys, "--env")


def drawn_space(rng, depth=0):
    if depth == 2 or (depth and rng.random() < 0.6):
        return LEAVES[rng.integers(len(LEAVES))]
    parts = [drawn_space(rng, depth + 1) for _ in range(rng.integers(1, 4))]
    if rng.random() < 0.5:
        return Tuple([*parts, Discrete(2)])
    return Dict(dict(zip(["state", "left eye", "in"], parts, strict=False)) | {"z": Discrete(2)})


@pytest.mark.parametrize("seed", range(20))
def test_every_number_shows_and_an_export_joins_as_training_does(seed):
    space = drawn_space(np.random.default_rng(seed))
    space.seed(seed)
    join, observation = map_of(space), space.sample()
    array = join(observation)
    assert array in join.space
    count = sum(np.prod(entry.space.shape, dtype=int) for entry in join.entries)
    assert set(join.recipe.source.ravel()) == set(range(count)) if join.recipe else count == 1

    spec = tf.TensorSpec((None, *array.shape), array.dtype)
    endpoint = on_entries(Endpoint(lambda inputs: inputs, {"observation": spec}), join)
    entries = by_name(observation, endpoint.inputs)
    inputs = {k: tf.constant([entries[k]] * 2, x.dtype) for k, x in endpoint.inputs.items()}
    np.testing.assert_equal(endpoint.function(inputs)["observation"].numpy(), [array] * 2)


def test_vectors_are_joined_as_gymnasium_flattens_them():
    space = Dict(a=LEAVES[0], b=Tuple(LEAVES[1:4]))
    observation = space.sample()
    np.testing.assert_allclose(map_of(space)(observation), spaces.flatten(space, observation))


def test_numbers_beside_a_picture_fill_blocks_of_a_channel():
    picture = np.arange(16 * 16, dtype=np.uint8).reshape(16, 16)
    space = Dict(image=Box(0, 255, (16, 16), np.uint8), side=Discrete(4), speed=Box(0, 4, (1,)))
    observation = {"image": picture, "side": 1, "speed": [3]}
    array = map_of(space, "side", "IMAGE")(observation)
    assert array.dtype == np.uint8
    np.testing.assert_equal(array[..., 0], picture)
    np.testing.assert_equal(array[..., 1], np.kron([[0, 255], [0, 0]], np.ones((8, 8))))
    array = map_of(space, "image", "speed")(observation)
    np.testing.assert_allclose(array, np.dstack([picture / 255, np.full((16, 16), 0.5)]), 1e-6)


def test_a_tuples_observation_may_be_an_array():
    wanted = dict.fromkeys(["state_0", "state_1"])
    assert by_name({"state": np.array([4, 5]), "note": "ab"}, wanted) == {
        "state_0": 4,
        "state_1": 5,
    }
    assert by_name(np.array([4, 5]), {"observation_1": None}) == {"observation_1": 5}


def test_a_grid_of_any_integers_keeps_its_codes():
    space = map_of(Dict(grid=Box(0, 5, (7, 7, 2), np.int64), side=Discrete(2))).space
    assert (space.dtype, space.high[0, 0].tolist()) == (np.uint8, [5, 5, 1, 1])


def test_names_are_the_keys_unless_an_export_needs_them():
    space = Dict({"state": LEAVES[0], "left eye": Tuple(LEAVES[:2]), "goal": LEAVES[3]})
    names = {entry.name for entry in map_of(space).entries}
    assert names == {"observation_state", "left_eye_0", "left_eye_1", "goal"}
    assert [entry.name for entry in map_of(space, "left eye.1").entries] == ["left_eye_1"]
    assert [entry.name for entry in map_of(Tuple(LEAVES[:2]), "1").entries] == ["observation_1"]


@pytest.mark.parametrize(
    ("space", "keys", "words"),
    [
        (Dict(a=Discrete(2)), ["b"], "'b'.*choose among a"),
        (Discrete(2), ["a"], "no such entry; leave it out"),
        (Dict(a=Text(3), b=Discrete(2)), ["a"], "only text"),
        (
            Dict(a=spaces.Sequence(Discrete(2)), b=Discrete(2)),
            [],
            "'a'.*Sequence.*observation_keys",
        ),
        (Dict({"a b": Discrete(2), "a-b": Discrete(2)}), [], "would call a_b"),
        (Tuple([Discrete(2)] * 1025), [], "over 1,024 entries"),
        (MultiDiscrete([2**16, 2]), [], "65,536 choices"),
    ],
)
def test_what_cannot_be_joined_is_refused(space, keys, words):
    with pytest.raises(UserError, match=words):
        map_of(space, *keys)


@pytest.mark.parametrize(
    ("observation", "words"),
    [
        ({"a": 0}, "no entry 'b'"),
        ({"a": 2, "b": [0, 0]}, "'a'.*outside"),
        ({"a": 0, "b": [0]}, "'b'.*shape"),
    ],
)
def test_an_entry_that_does_not_fit_is_named(observation, words):
    with pytest.raises(ValueError, match=words):
        map_of(Dict(a=Discrete(2), b=MultiBinary(2)))(observation)


def flags_of(algorithm, kind):
    kwargs = {"kind": kind, "continuous": algorithm in ("ddpg", "td3", "te_ppo")}
    flags = {"env": TASK, "env_kwargs": json.dumps(kwargs)}
    flags |= {"policy": "CNNPolicy"} if (algorithm, kind) == ("actor_critic", "picture") else {}
    return flags | ({"tasks": "[{}, {}]", "mode": "vanilla"} if algorithm == "te_ppo" else {})


_KINDS = list(ENTRIES)


@pytest.mark.parametrize(
    ("algorithm", "kind"),
    [
        ("ppo2", "picture"),
        *slow(("actor_critic", "picture"), ("rnd", "picture"), ("dqn", "picture")),
        *slow(*((name, _KINDS[place % len(_KINDS)]) for place, name in enumerate(ALGORITHMS))),
    ],
)
def test_it_trains_and_its_export_plays_on_raw_entries(algorithm, kind, tmp_path, capfd):
    task = flags_of(algorithm, kind)
    run = tf_curiosity.train(algorithm, **tiny(algorithm, **task, logdir=tmp_path / "run")[1])
    assert ("as it is text: note" in "".join(capfd.readouterr())) == (kind == "picture")
    export = tf_curiosity.export(run, tmp_path / "export")
    played = tf_curiosity.evaluate(export, episodes=2, env=TASK)
    assert played == tf_curiosity.evaluate(run, episodes=2)

    env, policy = tf_curiosity.make_env(run), tf_curiosity.load_policy(export)
    assert env.observation_space == ENTRIES[kind]
    assert env.step(policy(env.reset(seed=0)[0]))[0] in ENTRIES[kind]
    with pytest.raises(UserError, match=r"is missing|has shape"):
        policy({})


def test_an_export_keeps_a_stack_of_frames_as_its_state():
    task = flags_of("actor_critic", "vectors")
    with tiny_loop("actor_critic", **task, num_stack=3) as (agent, _):
        env, state = agent.spaces, tf.ones((1, 2 * agent.spaces.observation_map.space.shape[0]))
        plain, raw = (build_signatures(agent, x)["serving_default"] for x in (None, env))
        specs = raw.structured_input_signature[1]
        for t in range(5):
            stack = env.step(0).observation if t else env.reset()
            entries = by_name(env.task_observation, specs)
            inputs = {k: tf.constant([x], specs[k].dtype) for k, x in entries.items()}
            outputs = raw(**inputs, state=state, new=tf.constant([float(t == 0)]))
            np.testing.assert_allclose(outputs["logits"], plain(observation=stack[None])["logits"])
            state = outputs["state"]
