"""What earlier releases stored, in stored/. Those files never change.

Beside each run, recorded.json has what that release's export answered, and the rows that the
release went on to log. The runs have the defaults and the idle flags that have since changed.
"""

import json
import shutil
from pathlib import Path

import gymnasium
import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_curiosity
from tests.helpers import CLOCK_COLUMNS, read_rows
from tf_curiosity import garage
from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.commands.agents import read_settings
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.formats import FORMAT_VERSION

STORED = sorted(run.parent for run in Path(__file__).parent.glob("stored/format_*/*/run"))
MODELS = sorted(Path(__file__).parent.glob("stored/format_*/*.keras"))


def named(path):
    return f"{path.parent.name}/{path.name}"


@pytest.mark.parametrize("path", MODELS, ids=named)
def test_an_old_keras_file_gives_its_outputs(path):
    assert hasattr(tf_curiosity, path.stem) or hasattr(garage, path.stem)  # This imports its class.
    inputs, outputs = json.loads(path.with_suffix(".json").read_bytes()).values()
    found = keras.saving.load_model(path)(*map(tf.constant, inputs))
    np.testing.assert_allclose(found, outputs, rtol=1e-5, atol=1e-6)


def test_an_old_bonus_trainers_file_gives_its_rewards_and_learns_on():
    path = Path(__file__).parent / "stored/format_2/BonusTrainer.npz"
    batch, rewards, loss, rewards_after = json.loads(
        path.with_suffix(".json").read_bytes()
    ).values()
    env = gymnasium.make("Pendulum-v1")
    bonus = tf_curiosity.CuriosityBonus(
        env.observation_space, env.action_space, feat_learning="idf", hidsize=8, feat_dim=8
    )
    trainer = tf_curiosity.BonusTrainer(bonus, lr=0.01)
    trainer.restore(path)
    np.testing.assert_allclose(trainer.rewards(*batch), rewards, rtol=1e-5)
    assert trainer.update(*batch) == pytest.approx(loss, 1e-5)
    np.testing.assert_allclose(trainer.rewards(*batch), rewards_after, rtol=1e-4)


def test_every_algorithm_has_a_stored_run():
    assert {RunFolder(folder / "run").algorithm() for folder in STORED} == set(ALGORITHMS)


def assert_answers_as_recorded(export, recorded):
    model = tf.saved_model.load(export)
    greedy = model.signatures["serving_default"]
    inputs = recorded.get("inputs") or {"observation": recorded["observation"]}
    specs = greedy.structured_input_signature[1]
    found = greedy(**{name: tf.constant(inputs[name], spec.dtype) for name, spec in specs.items()})
    assert found.keys() == recorded["outputs"].keys()
    for name, expected in recorded["outputs"].items():
        np.testing.assert_allclose(found[name], expected, rtol=1e-5, atol=1e-6)


def assert_rows_as_recorded(rows, recorded):
    for row, expected in zip(rows, recorded, strict=False):
        assert row.keys() == expected.keys()
        for name in row.keys() - CLOCK_COLUMNS:
            if row[name] != expected[name] and not row[name].startswith("["):
                assert float(row[name]) == pytest.approx(float(expected[name]), 2e-2, 1e-4), name


@pytest.mark.parametrize("folder", STORED, ids=named)
def test_an_old_run_exports_and_goes_on_as_it_would_have(folder, tmp_path, capsys):
    run = shutil.copytree(folder / "run", tmp_path / "run")
    recorded = json.loads((folder / "recorded.json").read_bytes())
    assert_answers_as_recorded(tf_curiosity.export(run, tmp_path / "export"), recorded)

    before, settings = read_rows(run / "progress.csv"), read_settings(RunFolder(run))
    tf_curiosity.resume(run, num_timesteps=2 * int(before[-1]["env_steps"]))
    after = read_rows(run / "progress.csv")
    assert after[: len(before)] == before != after
    assert_rows_as_recorded(after[len(before) :], recorded.get("next_rows", [])[:1])
    assert "lost" not in capsys.readouterr().err
    assert RunFolder(run).format_version() == FORMAT_VERSION
    assert read_settings(RunFolder(run)).fixed_values() == settings.fixed_values()


@pytest.mark.parametrize(
    "export",
    sorted(Path(__file__).parent.glob("stored/*/*/export")),
    ids=lambda path: named(path.parent),
)
def test_an_old_export_gives_its_outputs_and_plays(export):
    assert_answers_as_recorded(export, json.loads(export.with_name("recorded.json").read_bytes()))
    assert tf_curiosity.evaluate(export, episodes=1).lengths


@pytest.mark.parametrize("name", ["format_1/dqn", "format_1/ppo2", "format_2/rnd"])
def test_an_old_runs_flags_repeat_it(name, tmp_path):
    old = Path(__file__).parent / "stored" / name / "run"
    run = tf_curiosity.train(old.parent.name, config=old / "flags.cfg", logdir=tmp_path)
    assert_rows_as_recorded(read_rows(run / "progress.csv"), read_rows(old / "progress.csv"))


def test_an_old_script_resumes_with_a_keyword_that_had_no_effect_then(tmp_path):
    run = shutil.copytree(Path(__file__).parent / "stored/format_1/td3/run", tmp_path / "run")
    env = garage.normalize(garage.GymEnv("Pendulum-v1", max_episode_length=10))
    policy = garage.ContinuousMLPPolicy(env.spec)
    critics = [garage.ContinuousMLPQFunction(env.spec) for _ in range(2)]
    algo = garage.TD3(
        env.spec,
        policy,
        *critics,
        garage.PathBuffer(capacity_in_transitions=100),
        exploration_policy=garage.AddGaussianNoise(env.spec, policy),
        policy_weight_decay=1e-3,
        steps_per_epoch=2,
        n_train_steps=3,
        n_envs=4,
        evaluation_episodes=3,
        min_buffer_size=16,
        buffer_batch_size=8,
    )
    trainer = garage.Trainer(run)
    trainer.setup(algo, env)
    trainer.resume(n_epochs=21)
    trainer.export(tmp_path / "export")  # By now the run has today's format.
    assert read_settings(RunFolder(run)).policy_weight_decay == 0
