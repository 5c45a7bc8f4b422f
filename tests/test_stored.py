"""What earlier releases stored, in stored/. Those files never change."""

import json
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_curiosity
from tests.helpers import read_rows
from tf_curiosity import garage

STORED = sorted(run.parent for run in Path(__file__).parent.glob("stored/format_*/*/run"))
MODELS = sorted(Path(__file__).parent.glob("stored/format_*/*.keras"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_an_old_keras_file_gives_its_outputs(path):
    assert hasattr(tf_curiosity, path.stem) or hasattr(garage, path.stem)  # This imports its class.
    inputs, outputs = json.loads(path.with_suffix(".json").read_bytes()).values()
    found = keras.saving.load_model(path)(*map(tf.constant, inputs))
    np.testing.assert_allclose(found, outputs, rtol=1e-5, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("folder", STORED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_an_old_run_and_its_export_open_whole(folder, tmp_path):
    run, recorded = shutil.copytree(folder / "run", tmp_path / "run"), folder / "recorded.json"
    observation, outputs = json.loads(recorded.read_bytes()).values()
    for export in folder / "export", tf_curiosity.export(run, tmp_path / "export"):
        found = tf.saved_model.load(export).signatures["serving_default"](
            observation=np.float32(observation)
        )
        for name, expected in outputs.items():
            np.testing.assert_allclose(found[name], expected, rtol=1e-5, atol=1e-6)
        assert tf_curiosity.evaluate(export, episodes=1).lengths

    before = read_rows(run / "progress.csv")
    tf_curiosity.resume(run, num_timesteps=2 * int(before[-1]["env_steps"]))
    after = read_rows(run / "progress.csv")
    assert after[: len(before)] == before != after
