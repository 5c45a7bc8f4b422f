"""Any bonus under any learner."""

import collections
import functools
import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

import tf_curiosity
from examples.episodic_counts import EpisodicCounts
from tests.helpers import (
    assert_same_run,
    kill,
    read_rows,
    results,
    slow,
    start_training,
    tiny,
    tiny_loop,
    tiny_settings,
    wait_until,
    weights,
)
from tf_curiosity import Bonus, BonusTrainer, CuriosityBonus, RndBonus, RndDynamicsBonus, UserError
from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.bonuses.bonus import transitions
from tf_curiosity.bonuses.memory import Memories
from tf_curiosity.experience.rollout import Rollout, Steps
from tf_curiosity.runs.archives import read_state, write_state

COUNTS, HERE = "examples.episodic_counts:EpisodicCounts", "tests.test_plug_in"
SPACES = Box(0, 9, (1,)), Discrete(2)


def flags_of(algorithm, **flags):
    env = {"env": "CartPole-v1"} if algorithm in ("rnd", "curiosity") else {}
    return env | flags


def train(algorithm, **flags):
    return tf_curiosity.train(algorithm, **tiny(algorithm, **flags_of(algorithm, **flags))[1])


class Witness(Bonus):
    """Notes what it is told of `Counting-v0`, whose observations are an episode and a step."""

    told = []  # noqa: RUF012

    def call(self, observation, action, next_observation):
        return next_observation

    def training_loss(self, rollout):
        return tf.reduce_mean(rollout.next_observations)

    def start_episode(self, observation):
        return [observation]

    def episodic_reward(self, memory, observation, action, next_observation, score):
        Witness.told.append((np.array(memory), observation, next_observation, score))
        memory.append(next_observation)
        return 1.0


class OtherRewards(Bonus):
    def call(self, observation, action, next_observation):
        return tf.reduce_sum(tf.square(next_observation), axis=-1)

    def rewards(self, rollout):
        return tf.maximum(super().rewards(rollout), 1e-9)


class Forgetful(EpisodicCounts):
    def start_episode(self, observation):
        return collections.OrderedDict.fromkeys([object()])

    def episodic_reward(self, memory, observation, action, next_observation, score):
        return 0.0


class Silent(EpisodicCounts):
    def episodic_reward(self, memory, observation, action, next_observation, score):
        pass


class Embedding(EpisodicCounts):
    """It counts its steps for life, and has no loss."""

    def __init__(self, observation_space, action_space, **options):
        super().__init__(observation_space, action_space)
        self.embed, self.steps = keras.layers.Dense(3), self.add_weight((), "ones", trainable=False)

    def call(self, observation, action, next_observation):
        return self.embed(next_observation)

    def episodic_reward(self, memory, observation, action, next_observation, score):
        self.steps.assign_add(1)
        return score @ score / self.steps.numpy()


class MyRnd(RndBonus):
    pass


class MyCuriosity(CuriosityBonus):
    def call(self, observation, action, next_observation):
        return 7 + super().call(observation, action, next_observation)


@functools.cache
def one_encoder():
    return small_encoder()


def small_encoder():
    return keras.layers.Dense(5, "tanh", name="mine")


@pytest.mark.parametrize(
    ("algorithm", "flags"),
    [
        ("ppo2", {"vec_normalize": 1}),
        ("dqn", {"normalize": 1, "normalize_obs": 1}),
        ("rnd", {"policy": "cnn"}),
        *slow(("curiosity", {}), ("actor_critic", {"num_stack": 1, "env_workers": 1})),
    ],
)
def test_a_bonus_gets_raw_steps_in_order_with_each_episodes_start_and_true_end(algorithm, flags):
    task = {"env": "tests.tasks:Counting-v0", "env_kwargs": {"terminate_at": 5}}
    with tiny_loop(algorithm, **task, **flags, bonus=Witness) as (_, loop):
        Witness.told.clear()
        for _ in range(3):
            loop.iterate()
    for memory, observation, following, score in Witness.told:
        episode, step = observation
        np.testing.assert_equal(memory, [[episode, each] for each in range(int(step) + 1)])
        np.testing.assert_equal([following, score], [[episode, step + 1]] * 2)
    assert {following[1] for *_, following, _ in Witness.told} == {1, 2, 3, 4, 5}


@pytest.mark.parametrize(
    "algorithm", ["dqn", *slow("rnd", "curiosity", "ppo2", "actor_critic", "ddpg", "td3")]
)
def test_an_episodic_bonus_from_a_file_trains_survives_a_kill_and_exports(algorithm, tmp_path):
    flags = flags_of(algorithm, bonus=COUNTS, bonus_kwargs='{"cell": 0.5}')
    whole = train(algorithm, **flags, logdir=tmp_path / "whole")
    process = start_training(algorithm, **flags, logdir=tmp_path / "killed")
    wait_until(lambda: len(read_rows(tmp_path / "killed/progress.csv")) >= 3)
    assert kill(process)
    assert_same_run(tf_curiosity.resume(tmp_path / "killed"), whole)

    column = {"rnd": "rewintmean_unnorm", "curiosity": "rew_mean"}.get(algorithm, "bonus/raw_mean")
    assert all(0.1 < float(row[column]) <= 1 for row in results(whole)[0])
    export = tf_curiosity.export(whole, tmp_path / "export")
    assert "intrinsic_reward" not in tf.saved_model.load(export).signatures
    assert tf_curiosity.evaluate(export, episodes=1).lengths


@pytest.mark.parametrize("algorithm", ["ppo2", "td3", *slow("actor_critic", "dqn", "ddpg")])
def test_a_weight_of_zero_leaves_the_run_as_it_was(algorithm, unbroken, tmp_path):
    flags = {"bonus": "rnd", "bonus_kwargs": {"width": 1}}
    run, plain = (
        train(algorithm, **flags, int_coeff=0, logdir=tmp_path / "zero"),
        unbroken(algorithm),
    )
    rows = [{k: x for k, x in row.items() if not k.startswith("bonus/")} for row in results(run)[0]]
    assert (rows, results(run)[1]) == results(plain)
    losses = [float(row["bonus/loss"]) for row in results(run)[0]]
    assert losses[-1] < losses[0]

    moved = weights(train(algorithm, **flags, logdir=tmp_path / "one"))
    assert any((moved[name] != array).any() for name, array in weights(plain).items())


def test_a_replay_stores_each_transitions_own_bonus():
    flags = {
        "bonus": COUNTS,
        "bonus_scaling": "none",
        "bonus_kwargs": {"cell": 100},
        "int_coeff": 3,
    }
    with tiny_loop("dqn", **flags, env="tests.tasks:Counting-v0", capacity_in_transitions=40) as (
        _,
        loop,
    ):
        for _ in range(4):
            loop.iterate()
        stored = {name: table.numpy() for name, table in loop.sampler.replay.tables.items()}
    episodes, steps = stored["next_observations"].T
    paid = 100 * episodes + steps + stored["actions"] / 2
    np.testing.assert_allclose(stored["rewards"] - paid, 3 / np.sqrt(steps + 1), rtol=1e-4)


@pytest.mark.parametrize("algorithm", ["ppo2", *slow("rnd", "curiosity", "ddpg")])
def test_combined_bonuses_train_resume_and_export(algorithm, tmp_path):
    kwargs = {"rnd": {"width": 1}, "curiosity": {"hidsize": 8, "feat_dim": 8}}
    for name, bonus in ("lifelong", "rnd+curiosity"), ("episodic", f"rnd*{COUNTS} + curiosity"):
        flags = {"bonus": bonus, "bonus_kwargs": kwargs, "num_timesteps": 192}
        whole = train(algorithm, **flags, logdir=tmp_path / name)
        part = tf_curiosity.train(
            algorithm,
            config=whole / "flags.cfg",
            num_timesteps=64,
            logdir=tmp_path / f"{name}_part",
        )
        assert_same_run(tf_curiosity.resume(part, num_timesteps=192), whole)
        signatures = tf.saved_model.load(
            tf_curiosity.export(whole, tmp_path / f"{name}_export")
        ).signatures
        assert ("intrinsic_reward" in signatures) == (name == "lifelong")


def test_a_combination_is_its_parts_sum_or_product_and_each_learns_as_it_would_alone():
    def parts():
        return (
            RndBonus(*SPACES, width=1),
            RndDynamicsBonus(*SPACES, width=1),
            EpisodicCounts(*SPACES, 1),
        )

    rng = np.random.default_rng(0)
    seen = rng.integers(3, size=(2, 7, 1)).astype("f")
    batch, starts = (
        (seen[:, :-1], rng.integers(2, size=(2, 6)), seen[:, 1:]),
        rng.random((2, 6)) < 0.3,
    )
    first, second, third = parts()
    *alone, together = map(BonusTrainer, (*parts(), first * third + second))
    for _ in range(2):
        a, b, c = (each.rewards(*batch, starts) for each in alone)
        np.testing.assert_allclose(together.rewards(*batch, starts), a * c + b, rtol=1e-4)
        for each in (*alone, together):
            each.update(*batch)


def test_a_trainer_keeps_memories_and_scale_across_calls_and_files(tmp_path):
    trainer, step = (
        BonusTrainer(EpisodicCounts(*SPACES)),
        (np.ones((2, 1)), [0, 0], np.ones((2, 1))),
    )
    np.testing.assert_allclose(trainer.rewards(*step, [1, 1]) ** -2, [2, 2], rtol=1e-6)
    np.testing.assert_allclose(trainer.rewards(*step, [0, 1]) ** -2, [3, 2], rtol=1e-6)
    raw = np.random.default_rng(0).random((2, 50))
    sums = np.array(
        [[0.99 ** np.arange(t, -1, -1) @ row[: t + 1] for t in range(50)] for row in raw]
    )
    np.testing.assert_allclose(trainer.scale(raw), raw / sums.std(), rtol=1e-3)
    trainer.save(tmp_path / "file")
    restored = BonusTrainer(EpisodicCounts(*SPACES, cell=0.1))
    restored.restore(tmp_path / "file")
    np.testing.assert_allclose(restored.rewards(*step, [0, 0]) ** -2, [4, 3], rtol=1e-6)
    np.testing.assert_equal(restored.scale(raw), trainer.scale(raw))
    with pytest.raises(UserError, match="needs `starts`"):
        trainer.rewards(*step)
    for other, words in (
        (BonusTrainer(EpisodicCounts(*SPACES, 0.2)), "cell was"),
        (BonusTrainer(EpisodicCounts(*SPACES), scaling="std"), "scaling was"),
    ):
        with pytest.raises(UserError, match=words):
            other.restore(tmp_path / "file")


@pytest.mark.parametrize(
    ("kind", "expected"), [("std", [2, 0, 2, 0]), ("min_max", [1, 0, 1, 0]), ("none", [6, 0, 6, 0])]
)
def test_the_other_scalings(kind, expected):
    scaled = BonusTrainer(EpisodicCounts(*SPACES), scaling=kind).scale([[6, 0, 6, 0]])
    np.testing.assert_allclose(scaled, [expected], rtol=1e-3)


def test_standardising_follows_the_recent_batches():
    trainer = BonusTrainer(EpisodicCounts(*SPACES), scaling="standardised")
    for _ in range(20):
        np.testing.assert_allclose(trainer.scale([[6, 0, 6, 0]]), [[1, -1, 1, -1]], rtol=1e-6)
    variance = 0.9 * 9 + 0.1 * 0 + 0.9 * 0.1 * 10**2
    np.testing.assert_allclose(trainer.scale([[13, 13]]), [[(13 - 4) / variance**0.5] * 2], 1e-6)
    constant = BonusTrainer(EpisodicCounts(*SPACES), scaling="standardised")
    assert not constant.scale([[2, 2]]).any()


def test_any_memory_of_plain_parts_passes_through_a_checkpoint(tmp_path):
    memory = {
        (1, b"\0a"): [np.float32(0.1), np.eye(2), None, True, "$array", 2**70],
        "$array": collections.Counter({frozenset([np.int64(3)]): 2}),
        0.5: (collections.deque([{1}], maxlen=2), collections.defaultdict(list, {"a": [-np.inf]})),
    }
    bonus = EpisodicCounts(*SPACES)
    saved, restored = Memories(bonus), Memories(bonus)
    saved.rewards(Steps(*np.zeros((4, 1, 1))), np.zeros((1, 1)))
    saved._of_env[0] = memory
    write_state(tmp_path / "file", saved.get_state())
    restored.set_state(read_state(tmp_path / "file"))
    assert repr(restored._of_env) == repr({0: memory})


def test_a_file_of_the_first_format_restores(tmp_path):
    trainer = BonusTrainer(RndBonus(*SPACES, width=1))
    trainer.update([[1.0], [2]], [0, 1], [[2.0], [4]])
    trainer.save(tmp_path / "file")
    with np.load(tmp_path / "file") as archive:
        arrays, index = dict(archive), json.loads(archive["index"].tobytes())
    state = {k: index["state"]["bonus"][k] for k in ("weights", "optimizer", "rng")}
    text = json.dumps({"format_version": 1, "state": {"bonus": state}})
    np.savez(tmp_path / "old.npz", **arrays | {"index": np.frombuffer(text.encode(), np.uint8)})
    restored = BonusTrainer(RndBonus(*SPACES, width=1, seed=5))
    restored.restore(tmp_path / "old.npz")
    assert restored.rewards([1.0], 0, [3.0]) == trainer.rewards([1.0], 0, [3.0])


def agent_of(algorithm, **flags):
    settings = tiny_settings(algorithm, **flags_of(algorithm, **flags))
    return ALGORITHMS[algorithm].assembly().build_agent(settings, settings.environment().spaces())


def test_a_sum_without_memory_may_be_a_part_of_one_with():
    step = np.ones((2, 1)), [0, 1], np.ones((2, 1)), [True, True]
    parts = RndBonus(*SPACES, width=1), RndDynamicsBonus(*SPACES, width=1), EpisodicCounts(*SPACES)
    a, b, c = (BonusTrainer(part).rewards(*step) for part in parts)
    together = BonusTrainer(parts[0] * parts[1] + parts[2])
    np.testing.assert_allclose(together.rewards(*step), a * b + c, rtol=1e-5)


def test_an_embedding_without_a_loss_stays_and_a_weight_may_count_for_life():
    with tiny_loop("ppo2", bonus=Embedding) as (agent, loop):
        before = agent.bonus.embed.get_weights()
        steps = loop.iterate().steps
    np.testing.assert_equal(agent.bonus.embed.get_weights(), before)
    assert agent.bonus.steps.numpy() == 1 + steps


@pytest.mark.parametrize(
    ("saved", "other"),
    [
        ({"size": None}, {"size": 3}),
        ({"sizes": {"a": 1}}, {"sizes": {"a": 2}}),
        ({"size": np.float32(1)}, {"size": np.float32(2)}),
        ({}, {"size": 3}),
    ],
)
def test_a_file_is_refused_for_any_other_option(saved, other, tmp_path):
    BonusTrainer(Embedding(*SPACES, **saved)).save(tmp_path / "file")
    BonusTrainer(Embedding(*SPACES, **saved, seed=1)).restore(tmp_path / "file")
    with pytest.raises(UserError, match=r"sizes? was"):
        BonusTrainer(Embedding(*SPACES, **other)).restore(tmp_path / "file")


def test_a_constant_bonus_stays_in_bounds():
    trainer = BonusTrainer(EpisodicCounts(*SPACES), scaling="std")
    np.testing.assert_allclose(trainer.scale(np.full((4, 50), 3)), 10, rtol=1e-3)


@pytest.mark.parametrize(("bonus", "sees_ends"), [(MyRnd, True), (RndBonus, False), ("rnd", False)])
def test_only_the_originals_bonuses_miss_an_episodes_end(bonus, sees_ends):
    task = {"env": "tests.tasks:Counting-v0", "env_kwargs": {"terminate_at": 5}}
    with tiny_loop("rnd", **task, policy="cnn", bonus=bonus) as (_, loop):
        rollout = loop.collector.collect(np.random.default_rng(0)).rollout
    assert (5 in rollout.next_observations[..., 1]) == sees_ends


def test_curiosity_and_its_subclass_reward_what_call_gives_for_the_true_next_observation():
    observations, ends = np.random.default_rng(0).random((2, 2, 4, 1), np.float32)
    rollout = Rollout(observations, None, np.zeros((2, 3), int), np.zeros((2, 3)), *[None] * 3)
    rollout = rollout._replace(true_next_observations=ends[:, 1:])
    for kind in CuriosityBonus, MyCuriosity:
        bonus = kind(*SPACES, hidsize=4, feat_dim=4)
        found = np.ravel(bonus.rewards(rollout))
        np.testing.assert_allclose(found, bonus(*transitions(rollout)), rtol=1e-5)


def test_an_encoder_that_nothing_reads_is_refused():
    with pytest.raises(UserError, match="no argument `encoder`"):
        agent_of("curiosity", bonus=COUNTS, encoder=small_encoder)


def test_an_export_has_no_other_bonus_than_training_used():
    assert not agent_of("rnd", bonus=OtherRewards).reward_endpoint()
    assert agent_of("rnd", bonus="examples.your_own_bonus:Autoencoder").reward_endpoint()


@pytest.mark.parametrize(
    ("algorithm", "flags", "count"),
    [("rnd", {}, 3), ("curiosity", {}, 1), ("dqn", {"bonus": "rnd"}, 2)],
)
def test_an_encoder_replaces_the_trunks_and_follows_the_seed(algorithm, flags, count):
    first, again, other = (
        agent_of(algorithm, **flags, encoder=small_encoder, seed=seed).get_weights()
        for seed in (0, 0, 1)
    )
    names = [name for name in first if name.endswith("mine/kernel")]
    assert len({first[name].tobytes() for name in names}) == count
    assert all((first[k] == again[k]).all() and (first[k] != other[k]).any() for k in names)


@pytest.mark.slow
def test_a_run_with_an_encoder_of_pictures_resumes_and_exports(tmp_path):
    flags = {"env": "NoisyTV-v0", "encoder": f"{HERE}:small_encoder"}
    whole = train("rnd", **flags, logdir=tmp_path / "whole")
    part = train("rnd", **flags, num_timesteps=64, logdir=tmp_path / "part")
    assert_same_run(tf_curiosity.resume(part, num_timesteps=384), whole)
    assert tf_curiosity.evaluate(
        tf_curiosity.export(whole, tmp_path / "export"), episodes=1
    ).lengths


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--bonus=deir"], "re3, drnd or module:Class"),
        (["--bonus=rnd+"], "not valid"),
        (["--bonus=rnd*rnd"], "twice"),
        (["--bonus=rnd", '--bonus_kwargs={"widht": 1}'], "widht"),
        (["--bonus=rnd+curiosity", '--bonus_kwargs={"width": 1}'], '{"rnd": {...}}'),
        ([f"--bonus={HERE}:Forgetful"], "no checkpoint can"),
        ([f"--bonus={HERE}:Silent"], "returns nothing"),
        (["--bonus=rnd", f"--encoder={HERE}:one_encoder"], "one layer twice"),
        (["--bonus=rnd", "--encoder=builtins:dict"], "gives a dict"),
        ([f"--bonus={COUNTS}", f"--encoder={HERE}:small_encoder"], "no argument `encoder`"),
    ],
)
def test_mistakes_are_one_line(arguments, words, refused, tmp_path):
    assert words in refused(
        "train", "ppo2", "--config=ppo2_tiny", *arguments, f"--logdir={tmp_path}"
    )
