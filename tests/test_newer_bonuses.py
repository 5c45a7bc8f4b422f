"""The bonuses after RND and curiosity: their formulas, and their use under every learner."""

import functools

import keras
import numpy as np
import pytest
import tensorflow as tf
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from scipy.special import log_softmax

import tf_curiosity
from tests.helpers import NOISE, assert_same_run, results, slow, tiny
from tf_curiosity import BonusTrainer, UserError
from tf_curiosity.bonuses import ngu
from tf_curiosity.bonuses.bonus import as_rollout
from tf_curiosity.config.bonuses import BUILT_IN
from tf_curiosity.features.inverse_dynamics import action_loss
from tf_curiosity.networks.embeddings import norm
from tf_curiosity.networks.inputs import encode_action

NEWER = [name for name in BUILT_IN if name not in ("rnd", "rnd_dynamics", "curiosity")]
WITHOUT_MEMORY = "icm", "disagreement", "drnd"
SMALL = {
    "disagreement": {"hidsize": 8, "feat_dim": 8, "num_dynamics": 2},
    "noveld": {"width": 1 / 16},
    "ngu": {"width": 1},
    "drnd": {"width": 1, "num_targets": 2},
}
VECTORS, GRIDS, CHOICES = Box(-1, 1, (2,)), Box(0, 10, (7, 7, 3), np.uint8), Discrete(3)


def identity():
    return keras.layers.Identity()


def build(name, observations=VECTORS, actions=CHOICES, **options):
    return getattr(tf_curiosity, BUILT_IN[name][1])(
        observations, actions, **SMALL.get(name, {}) | options
    )


def random_steps(bonus, shape=(2, 6), seed=0):
    """Observations, actions and next observations."""
    spaces = bonus.observation_space, bonus.action_space, bonus.observation_space
    bonus.observation_space.seed(seed)
    bonus.action_space.seed(seed)
    return [
        np.array([[x.sample() for _ in range(shape[1])] for _ in range(shape[0])]) for x in spaces
    ]


def flat(bonus, steps):
    return [
        tf.constant(x.reshape(-1, *x.shape[2:]), spec.dtype)
        for x, spec in zip(steps, bonus.transition_specs(), strict=True)
    ]


def loss_of(bonus, batch, **extras):
    rollout = as_rollout(*batch)
    return float(bonus.training_loss(rollout.with_extras(bonus.prepare(rollout) | extras)))


def along(path, starts=(0,)):
    """The arguments of `rewards` for one environment that passes through these observations."""
    path, steps = np.array(path, np.float32)[None], len(path) - 1
    return path[:, :-1], np.zeros((1, steps), int), path[:, 1:], np.isin([range(steps)], starts)


def test_counts_include_the_start_and_begin_anew_with_each_episode():
    path = along([[0, 0], [0.5, 0], [0.01, 0], [0.5, 0.02], [0, 0], [0.5, 0]], starts=(0, 4))
    root, first = (BonusTrainer(build("counts", form=x)) for x in ("root", "first_visit"))
    np.testing.assert_allclose(root.rewards(*path) ** -2, [[1, 2, 2, 3, 1]], rtol=1e-6)
    np.testing.assert_equal(first.rewards(*path), [[1, 0, 0, 0, 1]])
    assert BonusTrainer(build("counts", bins=1000)).rewards(*path)[0, 1] == 1


def test_whole_numbers_are_counted_exactly_even_as_floats():
    path = along([[0, 0], [1, 0], [2, 0], [1, 0], [-0.0, 0]])
    np.testing.assert_allclose(
        BonusTrainer(build("counts", Box(0, 99, (2,)))).rewards(*path) ** -2, [[1, 1, 2, 2]], 1e-6
    )


def test_counts_are_of_states_or_of_observations():
    path, keys = along([[0, 0]] * 4), [[[7, 8], [8, 9], [9, 7]]]
    for key, visits in ("state", [1, 1, 2]), ("observation", [2, 3, 4]):
        rewards = BonusTrainer(build("counts", key=key)).rewards(*path, state_keys=keys)
        np.testing.assert_allclose(rewards**-2, [visits], rtol=1e-6)
    with pytest.raises(UserError, match=r"state_keys.*\(1, 3, 2\)"):
        BonusTrainer(build("counts")).rewards(*path, state_keys=[[1, 2, 3]])


def test_e3b_is_the_quadratic_form_of_the_inverse_covariance():
    bonus = build("e3b", Box(0, 1, (1, 1, 3)), encoder=identity, ridge=0.3)
    seen = np.random.default_rng(0).random((9, 3))
    rewards = BonusTrainer(bonus).rewards(*along(seen[:, None, None], starts=(0, 5)))[0]
    for t, first in zip(range(8), [0] * 5 + [5] * 3, strict=True):
        covariance = 0.3 * np.eye(3) + seen[first:t].T @ seen[first:t]
        expected = seen[t] @ np.linalg.solve(covariance, seen[t]) if t > first else 0
        assert rewards[t] == pytest.approx(expected, rel=1e-4)


def test_icm_pays_and_learns_by_its_formulas():
    bonus = build("icm", Box(0, 255, (42, 42, 4), np.uint8))
    assert bonus.embedding.size == 288
    pictures = hidden = tf.random.stateless_uniform((2, 42, 42, 4), (0, 0))
    for layer in bonus.embedding.body.layers[1:-1:2]:
        hidden = tf.nn.elu(tf.nn.conv2d(hidden, layer.kernel, 2, "SAME"))
    np.testing.assert_allclose(
        bonus.embedding.body(pictures), tf.reshape(hidden, (2, -1)), atol=1e-6
    )
    np.testing.assert_allclose(np.linalg.norm(bonus.inverse_model.weights[0], axis=0), 0.01, 1e-4)
    steps = random_steps(bonus)
    before, action, after = batch = flat(bonus, steps)
    features, following = bonus.embedding(before).numpy(), bonus.embedding(after).numpy()
    predicted = bonus.forward_model(np.hstack([features, np.eye(3)[action]]))
    surprise = 0.5 * np.sum((predicted - following) ** 2, axis=1)
    logits = bonus.inverse_model(np.hstack([features, following]))
    entropy = -log_softmax(logits, axis=1)[range(12), action]
    np.testing.assert_allclose(BonusTrainer(bonus).rewards(*steps).ravel(), surprise, rtol=1e-4)
    expected = 10 * (0.8 * entropy.mean() + 0.2 * surprise.mean())
    assert loss_of(bonus, batch) == pytest.approx(expected, rel=1e-4)


def test_icms_forward_loss_alone_trains_its_features():
    trainer = BonusTrainer(bonus := build("icm", forward_loss_wt=1))
    before = bonus.embedding.body.get_weights()[0]
    trainer.update(*random_steps(bonus))
    assert (bonus.embedding.body.get_weights()[0] != before).all()


def test_disagreement_is_the_models_variance_and_each_learns_from_its_own_share():
    trainer = BonusTrainer(bonus := build("disagreement", num_dynamics=3))
    steps = random_steps(bonus)
    before, action, after = batch = flat(bonus, steps)
    features, target = bonus.features(before), bonus.features(after)
    each = np.array([model(features, np.eye(3, dtype="f")[action]) for model in bonus.models])
    np.testing.assert_allclose(trainer.rewards(*steps).ravel(), each.var(0).mean(1), rtol=1e-4)
    kept = bonus.draw(np.random.default_rng(0), (12, 1))["kept"]
    expected = (kept[:, 0].T / 0.8 * ((each - target) ** 2).numpy().mean(2)).mean(1).sum()
    assert loss_of(bonus, batch, kept=kept) == pytest.approx(expected, rel=1e-4)
    assert bonus.draw(np.random.default_rng(0), (100, 100))["kept"].mean() == pytest.approx(
        0.8, 0.02
    )
    assert not bonus.features.trainable_weights


def test_drnd_pays_and_learns_by_its_formulas():
    trainer = BonusTrainer(bonus := build("drnd", num_targets=5))
    steps = random_steps(bonus)
    *_, after = batch = flat(bonus, steps)
    targets = np.array([target(after) for target in bonus.targets], float)
    guess, mean = bonus.predictor(after).numpy(), targets.mean(0)
    ratio = abs(guess**2 - mean**2) / ((targets**2).mean(0) - mean**2)
    expected = 0.95 * ((guess - mean) ** 2).sum(1) + 0.05 * np.sqrt(ratio.clip(1e-6, 1)).sum(1)
    np.testing.assert_allclose(trainer.rewards(*steps).ravel(), expected, rtol=1e-4)
    draws = bonus.draw(np.random.default_rng(1), (12, 1))
    errors = ((guess - targets[draws["target"][:, 0], range(12)]) ** 2).mean(1)
    kept = draws["weights"][:, 0] > 0
    assert loss_of(bonus, batch, **draws) == pytest.approx(errors[kept].mean(), rel=1e-4)
    assert np.isfinite(trainer.rewards([0.0, 0], 0, [0.0, 0]))  # where all targets agree


def test_ngus_episodic_reward_by_hand():
    part = ngu.EpisodicNovelty(VECTORS, CHOICES, 2, None, 0)
    memory, life, points = part.start_episode(None), part.start_life(), np.zeros((4, 32), "f")
    points[:, 0] = 1, 3, 3, 3
    distances = [part.episodic_reward(memory, 0, 0, 0, points[t : t + 2]) for t in range(3)]
    # From 3: to 1 and a zero that stands in; to 1 and 3; to 3 and 3.
    np.testing.assert_equal(np.sort(distances), [[4, 9], [0, 4], [0, 0]])
    rewards = part.lifelong_rewards(life, np.array([distances]))[0]
    kernels = [
        1e-4 / (4 / 6.5 - 0.008 + 1e-4) + 1e-4 / (9 / 6.5 - 0.008 + 1e-4),
        1 + 1e-4 / (4 / 4.25 - 0.008 + 1e-4),
        2,
    ]
    np.testing.assert_allclose(rewards, 1 / (np.sqrt(kernels) + 0.001), rtol=1e-5)
    assert life == {"sum": 17, "count": 6}
    repeats = part.lifelong_rewards(part.start_life(), np.zeros((1, 1, 10)))
    assert repeats == pytest.approx(0.316, abs=1e-3)
    assert part.lifelong_rewards(life, np.zeros((1, 1, 65))) == 0  # beyond the limit of 8


def test_ngus_memory_is_a_ring(monkeypatch):
    monkeypatch.setattr(ngu, "_CAPACITY", 5)
    part = ngu.EpisodicNovelty(VECTORS, CHOICES, 2, None, 0)
    memory, points = part.start_episode(None), np.arange(8.0)[:, None] * np.ones(32)
    for t in range(7):
        part.episodic_reward(memory, 0, 0, 0, points[t : t + 2])
    assert sorted(memory["ring"][:, 0]) == [3, 4, 5, 6, 7]


def test_ngus_factor_runs_from_one_to_five():
    part, errors = ngu.LifelongModulator(VECTORS, CHOICES, width=1), np.zeros((2, 50))
    errors[0, :2] = 100, 20
    life = part.start_life()
    part.lifelong_rewards(life, errors[:, 25:])
    factors = part.lifelong_rewards(life, errors[:, :25])
    np.testing.assert_allclose(factors[0, :3], [5, 1 + (20 - 1.2) / errors.std(), 1], rtol=1e-5)


@pytest.mark.parametrize("form", ["grid", "pixels"])
def test_re3_is_the_scaled_distance_to_the_latest_neighbours(form):
    trainer = BonusTrainer(bonus := build("re3", encoder=identity, form=form, capacity=20))
    store, (mean, var, count) = np.zeros((0, 2)), (0, 1, 1e-4)
    for seed in range(3):
        steps = random_steps(bonus, seed=seed)
        steps[0][0, 1] = steps[0][0, 0]
        store = np.vstack([store, *steps[0].swapaxes(0, 1)])[-20:]
        nearest = np.sort(np.linalg.norm(steps[0][:, :, None] - store, axis=-1))
        d = nearest[..., :5].mean(-1) if form == "grid" else nearest[..., 3]
        shift, total = d.mean() - mean, count + 12
        var = (var * count + d.var(ddof=1) * 12 + shift**2 * count * 12 / total) / total
        mean, count = mean + shift * 12 / total, total
        expected = np.log1p(d / var**0.5) if form == "grid" else d / var**0.5
        np.testing.assert_allclose(trainer.rewards(*steps), expected, rtol=1e-4)


def test_the_authors_sizes():
    frames = Box(0, 255, (84, 84, 4), np.uint8)
    sizes = [
        build(name, space).embedding.size for name in ("re3", "e3b") for space in (GRIDS, frames)
    ]
    assert sizes == [64, 50, 128, 288]


def test_a_norm_of_zero_has_a_gradient():
    with tf.GradientTape() as tape:
        tape.watch(vectors := tf.constant([[0.0, 0], [3, 4]]))
        norms = norm(vectors)
    np.testing.assert_allclose(tape.gradient(norms, vectors), [[0, 0], [0.6, 0.8]])


def test_the_loss_of_guessing_several_choices_is_a_sum():
    guess = tf.math.log([[1.0, 3, 1, 1, 2]])
    several, switches = MultiDiscrete([2, 3]), MultiBinary(5)
    loss = action_loss(several, encode_action(several, tf.constant([[1, 2]])), guess)
    np.testing.assert_allclose(np.exp(-loss), [3 / 4 * 2 / 4], rtol=1e-5)
    loss = action_loss(switches, encode_action(switches, tf.constant([[1.0, 1, 0, 0, 0]])), guess)
    np.testing.assert_allclose(np.exp(-loss), [1 / 2 * 3 / 4 * 1 / 2 * 1 / 2 * 1 / 3], rtol=1e-5)


SPACES = {
    "grid": (GRIDS, CHOICES),
    "vector": (Box(-np.inf, np.inf, (3,), np.float64), Box(-2, 2, (2,))),
    "picture": (Box(0, 1, (3, 20, 30)), MultiDiscrete([2, 3])),
    "choice": (Discrete(5, start=1), MultiBinary(2)),
}


@pytest.mark.parametrize("kind", ["grid", *slow("vector", "picture", "choice")])
@pytest.mark.parametrize("name", NEWER)
def test_a_bonus_learns_and_goes_on_from_its_file(name, kind, tmp_path):
    first, second = (
        BonusTrainer(build(name, *SPACES[kind], **({} if name == "counts" else {"seed": seed})))
        for seed in (0, 1)
    )
    steps, starts = random_steps(first.bonus), np.zeros((2, 6), bool)
    first.observe(steps[0])
    first.rewards(*steps, starts)
    draws = first.bonus.draw(np.random.default_rng(1), (12, 1))
    before = loss_of(first.bonus, flat(first.bonus, steps), **draws)
    losses = first.fit(*steps, epochs=20)
    assert bool(losses) == (name not in ("counts", "re3"))
    assert not losses or loss_of(first.bonus, flat(first.bonus, steps), **draws) < before
    first.save(tmp_path / "file")
    second.restore(tmp_path / "file")
    rewards = first.rewards(*steps, starts)
    assert np.isfinite(rewards).all()
    np.testing.assert_equal(second.rewards(*steps, starts), rewards)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ride", "ngu", "drnd"])
def test_a_bonus_is_a_keras_file(name, tmp_path):
    bonus = build(name, *SPACES["picture"])
    bonus.make_variables()
    bonus.save(tmp_path / "bonus.keras")
    np.testing.assert_equal(
        keras.saving.load_model(tmp_path / "bonus.keras").get_weights(), bonus.get_weights()
    )


# Each bonus meets each of the three ways in which learners train one, and each learner several.
_GRID = {"env": "MiniGrid-Empty-5x5-v0", "max_episode_steps": 20}
_OTHERS = "dqn", "td3", "actor_critic", "ddpg", "ppo2"
_TASKS = {
    "rnd": {"env": "NoisyTV-v0", "policy": "cnn"},
    "curiosity": {"env": NOISE, "env_kwargs": {"actions": "multi"}},
    "dqn": _GRID,
    "ppo2": _GRID,
}
_PAIRS = [
    (name, algorithm)
    for place, name in enumerate(NEWER)
    for algorithm in (("rnd", "curiosity")[place % 2], _OTHERS[place % 5])
]


@pytest.mark.parametrize(
    ("name", "algorithm"), [("ride", "ppo2"), ("counts", "curiosity"), *slow(*_PAIRS)]
)
def test_a_bonus_trains_resumes_exactly_and_exports(name, algorithm, tmp_path, capfd):
    train = functools.partial(tf_curiosity.train, algorithm)
    flags = tiny(
        algorithm, bonus=name, bonus_kwargs=SMALL.get(name, {}), **_TASKS.get(algorithm, {})
    )[1]
    whole = train(**flags, logdir=tmp_path / "whole")
    steps = [row["env_steps"] for row in results(whole)[0]]
    part = train(config=whole / "flags.cfg", num_timesteps=steps[1], logdir=tmp_path / "part")
    assert_same_run(tf_curiosity.resume(part, num_timesteps=steps[-1]), whole)
    capfd.readouterr()
    signatures = tf.saved_model.load(tf_curiosity.export(whole, tmp_path / "export")).signatures
    assert ("intrinsic_reward" in signatures) == (name in WITHOUT_MEMORY)
    assert ("needs a memory" in "".join(capfd.readouterr())) == (name not in WITHOUT_MEMORY)


@pytest.mark.parametrize(
    ("name", "option"),
    [("counts", "form"), ("ride", "key"), ("e3b", "trunk"), ("re3", "form"), ("noveld", "colour")],
)
def test_a_wrong_option_is_named(name, option, refused, tmp_path):
    flags = f"--bonus={name}", f'--bonus_kwargs={{"{option}": "red"}}', f"--logdir={tmp_path}"
    assert option in refused("train", "ppo2", "--config=ppo2_tiny", *flags)
