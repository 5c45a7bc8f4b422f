"""--init_from."""

import numpy as np
import pytest

import tf_curiosity
from tests.helpers import assert_same_run, slow, weights
from tests.test_evaluation import train
from tf_curiosity.runs.folder import RunFolder


def start_of(variant, folder, **flags):
    """A run, and its weights before any update."""
    run = train(variant, folder, **flags, checkpoint_seconds=1e6, callback=lambda scalars: False)
    return run, weights(run, 0)


@pytest.mark.parametrize(
    "variant",
    ["ppo2_normalised_pendulum", "ddpg_normalised_point", *slow("ppo_normalised_pendulum", "dqn")],
)
def test_a_run_starts_from_the_weights_and_statistics_of_another(variant, unbroken, tmp_path):
    old = weights(unbroken(variant))
    run, first = start_of(variant, tmp_path / "new", init_from=unbroken(variant), seed=5)
    np.testing.assert_equal(first, old)
    # After an iteration, the statistics that training uses are nearer the old ones than fresh are.
    fresh, _ = start_of(variant, tmp_path / "fresh", seed=5)
    for name in (name for name in old if name.endswith("/var")):
        gaps = [np.abs(weights(each)[name] - old[name]).sum() for each in (run, fresh)]
        assert gaps[0] < gaps[1] / 2


def test_target_networks_start_from_the_weights_taken_over(unbroken, tmp_path):
    run, first = start_of("dqn", tmp_path, init_from=unbroken("dqn"))
    (target,) = _entries(RunFolder(run).snapshot(0)["loop"]["learner"], "target")
    np.testing.assert_equal(target, {name: first[name] for name in target})
    assert target


def _entries(state, key):
    if not isinstance(state, dict):
        return []
    return [x for k, each in state.items() for x in ([each] if k == key else _entries(each, key))]


def test_on_another_task_the_layers_that_fit_are_taken_whole(unbroken, tmp_path, capfd):
    old = weights(unbroken("ppo2"))
    capfd.readouterr()
    flags = {"env": "Acrobot-v1", "init_from": unbroken("ppo2"), "init_ignore": "*/vf_head"}
    _, first = start_of("ppo2", tmp_path, **flags)
    kept = {name.split("/")[-2] for name in old if np.array_equal(old[name], first[name])}
    assert kept == {"mlp_fc1"}
    said = " ".join(capfd.readouterr().out.split())
    assert "Taken over, 1 of 4 layers" in said
    assert "mlp_fc0 (was [4, 64], is [6, 64])" in said
    assert "for --init_ignore" in said


def test_a_run_resumes_when_the_one_that_it_came_from_is_gone(tmp_path):
    source = train("ppo2", tmp_path / "source", num_timesteps=128, eval_every=64)
    flags = {"init_from": source, "init_step": "best", "num_timesteps": 256}
    whole = train("ppo2", tmp_path / "whole", **flags)
    stopped, _ = start_of("ppo2", tmp_path / "stopped", **flags)
    source.rename(tmp_path / "moved")
    assert_same_run(tf_curiosity.resume(stopped), whole)


def test_what_cannot_be_taken_over_is_refused(unbroken, refused, tmp_path):
    command = "train", "ppo2", "--config=ppo2_tiny", f"--logdir={tmp_path / 'new'}"
    same, other = (f"--init_from={unbroken(name)}" for name in ("ppo2", "dqn"))
    assert "no run folder" in refused(*command, "--init_from=absent")
    assert "no layer" in refused(*command, other)
    assert "--init_step=5 is not kept" in refused(*command, same, "--init_step=5")
    assert "matches no weight" in refused(*command, same, "--init_ignore=critic")
    assert "--init_from" in refused(*command, "--init_step=best")
    assert not (tmp_path / "new").exists()
