"""Bonuses as a library."""

import os
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import tensorflow as tf

import tf_curiosity
from tests.helpers import files_under
from tests.tasks import Noise
from tf_curiosity import Bonus, BonusTrainer, CuriosityBonus, RndBonus, RndDynamicsBonus, UserError
from tf_curiosity.features.options import FEATURE_SPACES

EXAMPLES = Path(__file__).parents[1] / "examples"
SMALL = {"hidsize": 32, "feat_dim": 16}
BONUSES = {
    "rnd": (RndBonus, {"width": 1, "proportion": 0.5}),
    "dynamics": (RndDynamicsBonus, {"width": 1}),
    **{name: (CuriosityBonus, {"feat_learning": name, **SMALL}) for name in FEATURE_SPACES},
}


def build(name, env, seed=0, lr=1e-3):
    kind, options = BONUSES[name]
    bonus = kind(env.observation_space, env.action_space, seed=seed, **options)
    return BonusTrainer(bonus, lr=lr, seed=seed)


def random_play(env, steps):
    """Observations, actions, next observations and infos."""
    env.action_space.seed(0)
    observation, rows = env.reset(seed=0)[0], []
    for _ in range(steps):
        action = env.action_space.sample()
        following, _, terminated, truncated, info = env.step(action)
        rows.append((observation, action, following, info))
        observation = env.reset()[0] if terminated or truncated else following
    return tuple(map(np.array, zip(*rows, strict=True)))


@pytest.mark.parametrize("name", BONUSES)
def test_a_bonus_rewards_learns_and_goes_on_exactly_from_a_file(name, tmp_path):
    env = Noise((10, 12, 2), "uint8")
    *batch, _ = random_play(env, 12)
    trainer = build(name, env)
    trainer.observe(batch[0])
    trainer.update(*batch)
    before = trainer.rewards(*batch)
    losses = [trainer.update(*batch) for _ in range(20)]
    assert min(losses) < losses[0]  # Not the last: learned features grow, and their errors too.
    assert (trainer.rewards(*batch) != before).all()

    trainer.save(tmp_path / "bonus.npz")
    other = build(name, env, seed=1)
    other.restore(tmp_path / "bonus.npz")
    for size in 12, 5, 1:
        part = [array[:size] for array in batch]
        assert other.update(*part) == trainer.update(*part)
    np.testing.assert_equal(other.rewards(*batch), trainer.rewards(*batch))


def test_batches_have_any_leading_axes_and_mistakes_are_named(tmp_path):
    env = Noise((4,), "uint8")
    trainer = build("rnd", env)
    observations, actions, following, _ = random_play(env, 600)
    flat = trainer.rewards(observations, actions, following)
    grid = trainer.rewards(
        *(x.reshape(20, 30, *x.shape[1:]) for x in (observations, actions, following))
    )
    np.testing.assert_equal(grid, flat.reshape(20, 30))
    assert trainer.rewards(observations[7], actions[7], following[7]) == pytest.approx(
        flat[7], 1e-5
    )

    with pytest.raises(UserError, match=r"observations has shape \(600, 3\)"):
        trainer.rewards(observations[:, :3], actions, following)
    with pytest.raises(UserError, match="leading axes"):
        trainer.update(observations, actions[:5], following)
    with pytest.raises(UserError, match="give raw ones"):
        trainer.update(observations / 255, actions, following)
    with pytest.raises(UserError, match="actions"):
        trainer.update(observations, actions + 1, following)
    with pytest.raises(UserError, match="Dict space"):
        RndBonus(gymnasium.spaces.Dict(a=env.observation_space), env.action_space)
    with pytest.raises(UserError, match="add_weight"):
        BonusTrainer(PlainVariable(Noise().observation_space, env.action_space))
    with pytest.raises(UserError, match="proportion=25"):
        RndBonus(env.observation_space, env.action_space, proportion=25)
    build("dynamics", env).save(tmp_path / "other.npz")
    with pytest.raises(UserError, match="another bonus"):
        trainer.restore(tmp_path / "other.npz")
    np.testing.assert_equal(trainer.rewards(observations, actions, following), flat)


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", ["rnd", "dynamics", "none"])
def test_the_noisy_tv_holds_a_dynamics_bonus_but_not_rnds(name, seed):
    """The best forecast of the TV is its mean, which errs by the variance of its features.

    RND's predictor is shown the picture, so it has no such floor.
    """
    env = gymnasium.make("NoisyTV-v0")
    *batch, infos = random_play(env, 2000)
    watching = np.array([info["watching"] for info in infos])
    trainer, rng = build(name, env, seed), np.random.default_rng(seed)
    trainer.observe(batch[0])
    late_rewards = []
    for step in range(400):
        rows = rng.integers(2000, size=64)
        trainer.update(*(array[rows] for array in batch))
        if step >= 300 and step % 20 == 0:
            late_rewards.append(trainer.rewards(*batch))
    rewards = np.median(late_rewards, axis=0)

    bonus = trainer.bonus
    seen = batch[2][watching]
    if name == "none":
        features = bonus.space(bonus.normaliser(seen))
    else:
        features = bonus.target(bonus.normaliser.frame(seen))
    floor = np.var(features, axis=0).mean()
    if name == "rnd":
        assert rewards[watching].mean() < 0.05 * floor
    else:
        assert 0.9 * floor < rewards[watching].mean() < 2 * floor
    assert rewards[~watching].mean() < 0.3 * floor


def run_example(name, folder):
    environment = os.environ | {"PYTHONWARNINGS": "error::UserWarning"}
    command = [sys.executable, EXAMPLES / name]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


@pytest.mark.slow
def test_the_example_of_a_loop_of_ones_own(tmp_path):
    assert "Reached the goal" in run_example("bonus_in_your_loop.py", tmp_path)
    assert (tmp_path / "bonus.npz").exists()


@pytest.mark.slow
def test_the_example_of_a_bonus_of_ones_own(tmp_path, refused):
    assert float(run_example("your_own_bonus.py", tmp_path).split()[-1]) >= 8
    (checkpoint, _) = sorted(tmp_path.glob("runs/*/checkpoints/*"))
    run = checkpoint.parents[1]
    assert tf_curiosity.evaluate(run, episodes=1).mean_return >= 8  # Acting needs no bonus.
    assert "replace __main__" in refused("export", run, f"--output={tmp_path / 'export'}")
    flags = (run / "flags.cfg").read_text()
    (run / "flags.cfg").write_text(flags.replace("__main__", "examples.your_own_bonus"))
    export = tf_curiosity.export(run, tmp_path / "export")
    assert tf_curiosity.evaluate(export, episodes=1).mean_return >= 8


class Misshapen(Bonus):
    def call(self, observation, action, next_observation):
        return next_observation


class Eager(Bonus):
    def call(self, observation, action, next_observation):
        return tf.constant(next_observation.numpy()[:, 0])


class FixedBatch(Bonus):
    def call(self, observation, action, next_observation):
        return tf.ones(action.shape[0])


class CountsInPython(Bonus):
    count = 0

    def observe(self, observations):
        self.count += len(observations)

    def call(self, observation, action, next_observation):
        return next_observation[:, 0] + self.count


class PlainVariable(Bonus):
    def __init__(self, *spaces):
        super().__init__(*spaces)
        self.scale = tf.Variable(1.0)

    def call(self, observation, action, next_observation):
        return next_observation[:, 0] * self.scale


class LossByStep(Bonus):
    def call(self, observation, action, next_observation):
        return next_observation[:, 0]

    def training_loss(self, rollout):
        return self.rewards(rollout)


@pytest.mark.parametrize(
    ("bonus", "words"),
    [
        ("Autoencoder", "module:Class"),
        ("absent:Bonus", "No module named 'absent'"),
        ("json:JSONDecoder", "no subclass"),
        (Misshapen, r"float32 \(1, 4\)"),
        (Eager, "numpy"),
        (FixedBatch, "test_bonuses.py, line"),
        (CountsInPython, "add_weight"),
        (PlainVariable, "add_weight"),
        (LossByStep, "scalars"),
    ],
)
def test_a_bonus_that_cannot_work_is_refused_before_the_run_starts(bonus, words, tmp_path):
    with pytest.raises(UserError, match=f"--bonus.*{words}"):
        tf_curiosity.train("rnd", env="CartPole-v1", bonus=bonus, logdir=tmp_path / "run")
    assert not files_under(tmp_path)
