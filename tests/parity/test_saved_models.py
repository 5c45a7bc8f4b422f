"""Models as the originals saved them: once imported, their exports give the recorded outputs."""

import json

import numpy as np
import pytest
import tensorflow as tf

import tf_curiosity
from tests.helpers import imported_agent
from tests.parity.case import ROOT, Case, case_paths
from tf_curiosity.runs.folder import RunFolder

SNAPSHOTS = sorted(ROOT.glob("*/snapshots/*.json"))
JOBLIB_CASES = [path for path in case_paths() if Case(path).kind == "checkpoint"]
# One has 21 MB, so they come only with TF_CURIOSITY_REFERENCE.
CHECKPOINTS = sorted(ROOT.glob("rnd/*/expected.npz"))


def assert_close(actual, expected):
    np.testing.assert_allclose(np.squeeze(actual), np.squeeze(expected), rtol=1e-5, atol=1e-5)


def exported(run):
    return tf.saved_model.load(tf_curiosity.export(run, run.parent / "export")).signatures


def check_snapshot(path, run):
    recorded = json.loads(path.read_bytes())
    settings, seen = recorded["settings"], np.float32(recorded["observations"])
    of_garage = isinstance(settings["algo"], dict)
    name = (
        settings["algo"]["class"].lower().replace("teppo", "te_ppo")
        if of_garage
        else "actor_critic"
    )
    (file,) = set(path.parent.glob(f"{path.stem}.*")) - {path}
    tf_curiosity.import_weights(name, file, env=settings["env"], logdir=run)

    outputs = exported(run)["serving_default"](observation=seen)
    assert_close(outputs["action"], recorded.get("env_actions", recorded["actions"]))
    agent = imported_agent(run)
    if "probabilities" in recorded:
        assert_close(tf.nn.softmax(outputs["logits"]), recorded["probabilities"])
    for role in {"qf", "qf2"} & set(recorded):
        assert_close(agent.networks[role]([seen, np.float32(recorded["actions"])]), recorded[role])
    if "log_std" in recorded and not of_garage:
        assert_close(np.tile(agent.policy.head.log_std, (len(seen), 1)), recorded["log_std"])
    if "values" in recorded and hasattr(agent, "baseline"):
        agent.baseline.set_state(RunFolder(run).checkpoints.load(0)["loop"]["learner"]["baseline"])
        values = agent.baseline.predict_all([{"observations": each[None]} for each in seen])
        assert_close(values, recorded["values"])
    elif "values" in recorded:
        assert_close(outputs["value"], recorded["values"])


def check_joblib(path, run):
    case = Case(path)
    tf_curiosity.import_weights("ppo2", case.file, env=case.settings["env"], logdir=run)
    outputs = exported(run)["serving_default"](observation=np.float32(case["obs"]))
    case.compare({"out/logits": outputs["logits"], "out/values": outputs["value"]})
    scores = json.loads(path.read_bytes())["mean_return"]
    assert tf_curiosity.evaluate(run, episodes=3, greedy=True).mean_return >= scores["greedy_min"]


def check_checkpoint(path, run):
    tf_curiosity.import_weights("rnd", path.parent, statistics=path, num_env=4, logdir=run)
    signatures, expected = exported(run), np.load(path)
    frames = {name: expected[name] for name in ("observation", "next_observation")}
    outputs = signatures["serving_default"](observation=frames["observation"])
    outputs |= signatures["intrinsic_reward"](**frames, action=outputs["action"])
    for name in "logits", "value_int", "value_ext", "intrinsic_reward":
        assert_close(outputs[name], expected[name])


CHECKS = (
    dict.fromkeys(SNAPSHOTS, check_snapshot)
    | dict.fromkeys(JOBLIB_CASES, check_joblib)
    | dict.fromkeys(CHECKPOINTS, check_checkpoint)
)


@pytest.mark.parametrize(
    "path", CHECKS, ids=lambda path: str(path.relative_to(ROOT).with_suffix(""))
)
def test_saved_model(path, tmp_path):
    CHECKS[path](path, tmp_path / "run")
