"""Finding a GPU and setting it up, with stand-ins for the device and its driver."""

import ctypes
import json
import subprocess
import sys
import types

import gymnasium
import keras
import pytest
import tensorflow as tf

import tf_curiosity
from tests.helpers import read_rows, tiny_settings
from tf_curiosity import BonusTrainer, CuriosityBonus, RndBonus, UserError, garage
from tf_curiosity.commands.agents import placement
from tf_curiosity.process import machine

TASK = gymnasium.make("Pendulum-v1")
SPACES = TASK.observation_space, TASK.action_space


@pytest.fixture
def two_gpus(monkeypatch):
    """Gives the list of what is set on them."""
    calls = []
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: ["a", "b"])
    monkeypatch.setattr(tf.config, "set_visible_devices", lambda *given: calls.append(given))
    for name in "set_memory_growth", "enable_tensor_float_32_execution", "enable_op_determinism":
        monkeypatch.setattr(tf.config.experimental, name, lambda *given: calls.append(given))
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda x: {"device_name": x})
    return calls


@pytest.fixture
def driver(monkeypatch, tmp_path):
    """Installs one whose start gives a status, or for None, that does not load."""

    def install(status, has_device=True):
        def load(name):
            if status is None:
                raise OSError(f"{name}: no such file")
            return types.SimpleNamespace(cuInit=lambda flags: status)

        for name in "get_visible_devices", "list_physical_devices":
            monkeypatch.setattr(tf.config, name, lambda kind=None: [])
        monkeypatch.setattr(ctypes, "CDLL", load)
        device = tmp_path if has_device else tmp_path / "absent"
        monkeypatch.setattr(machine, "_DRIVERS_DEVICE", device, raising=False)

    return install


def test_a_rank_takes_its_own_gpu_and_grows_its_memory_with_tf32_off(two_gpus):
    assert machine.start_tensorflow("auto", deterministic=True, place=1) == "GPU (b)"
    assert machine.start_tensorflow("cpu").startswith("CPU")
    assert two_gpus == [(), (False,), ("a", True), ("b", True), (["b"], "GPU"), ([], "GPU")]


def test_a_gpu_that_is_missing_is_one_line(refused, driver, tmp_path):
    driver(None, has_device=False)
    line = refused(
        "train", "ppo2", "--config=ppo2_tiny", "--device=gpu", f"--logdir={tmp_path}/run"
    )
    assert "finds no GPU" in line
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("status", "built_with_cuda", "cause"),
    [
        (0, True, "cannot load the GPU's libraries"),
        (0, False, "built without CUDA"),
        (803, True, "CUDA error 803"),
        (None, True, "libcuda.so.1: no such file"),
    ],
)
def test_a_gpu_that_cannot_be_used_is_explained(
    status, built_with_cuda, cause, driver, monkeypatch
):
    driver(status)
    monkeypatch.setattr(tf.test, "is_built_with_cuda", lambda: built_with_cuda)
    assert cause in machine.start_tensorflow("auto")
    assert cause not in machine.start_tensorflow("cpu")
    with pytest.raises(UserError, match=cause):
        machine.start_tensorflow("gpu")


@pytest.mark.parametrize(("status", "has_device"), [(None, False), (100, True)])
def test_a_machine_without_a_gpu_needs_no_explanation(status, has_device, driver):
    driver(status, has_device)
    assert machine.start_tensorflow("auto") == machine.start_tensorflow("cpu")


@pytest.mark.parametrize(("capability", "has_it"), [((7, 5), False), ((8, 0), True)])
def test_a_gpu_has_bfloat16_from_ampere_on(capability, has_it, two_gpus, monkeypatch):
    details = {"compute_capability": capability}
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: details)
    assert machine.has_bfloat16() == has_it


@pytest.mark.parametrize(
    "build",
    [
        lambda: BonusTrainer(RndBonus(*SPACES, width=1)),
        lambda: CuriosityBonus(*SPACES, hidsize=4, feat_dim=4),
        lambda: garage.GaussianMLPPolicy(TASK),
        lambda: garage.ContinuousMLPQFunction(TASK),
        lambda: garage.ContinuousMLPBaseline(TASK),
        lambda: garage.GaussianMLPBaseline(TASK),
        garage.LBFGSOptimizer,
    ],
)
def test_a_public_class_sets_up_the_gpu_before_its_first_variable(build, two_gpus, monkeypatch):
    make = keras.Variable.__init__

    def note(*arguments, **keywords):
        two_gpus.append("a variable")
        make(*arguments, **keywords)

    monkeypatch.setattr(keras.Variable, "__init__", note)
    build()
    assert two_gpus[:3] == [(False,), ("a", True), ("b", True)]


def test_a_users_own_limit_on_the_memory_stays(two_gpus, monkeypatch):
    def refuse(gpu, enable):
        raise ValueError("Cannot set memory growth on device when virtual devices configured")

    monkeypatch.setattr(tf.config.experimental, "set_memory_growth", refuse)
    garage.LBFGSOptimizer()
    assert two_gpus == [(False,)]


IN_A_SCRIPT = """
import gymnasium, tensorflow as tf
from tensorflow.python.eager import context
from tf_curiosity import BonusTrainer, CuriosityBonus, RndBonus, baselines, garage
assert not context.context()._initialized, "the imports have fixed the GPU's memory"
env = gymnasium.make("CartPole-v1")
BonusTrainer(RndBonus(env.observation_space, env.action_space))
assert tf.config.threading.get_intra_op_parallelism_threads() == 0
assert tf.config.threading.get_inter_op_parallelism_threads() == 0
"""


@pytest.mark.slow
def test_a_script_keeps_its_threads_and_imports_start_no_device():
    subprocess.run([sys.executable, "-c", IN_A_SCRIPT], check=True)


@pytest.mark.parametrize(
    ("algorithm", "flags", "device"),
    [
        ("ddpg", {}, "CPU"),
        ("ppo2", {}, "CPU"),
        ("ddpg", {"device": "gpu"}, "GPU"),
        ("ddpg", {"qf.hidden_sizes": "256,256"}, "GPU"),
        ("ddpg", {"bonus": "rnd"}, "GPU"),
        ("ppo2", {"env": "NoisyTV-v0", "network": "cnn_small"}, "GPU"),
    ],
)
def test_only_small_mlps_are_left_on_the_cpu(algorithm, flags, device, two_gpus):
    settings = tiny_settings(algorithm, **flags)
    with placement(settings, settings.environment().spaces(), builder=None):
        assert machine.start_tensorflow(settings.device).startswith(device)
        assert machine.on_gpu_path() == (device == "GPU")
    assert machine.on_gpu_path()
    assert ([], "GPU") not in two_gpus  # A later run in this process may want them.


def test_a_small_mlp_trains_and_resumes_on_the_cpu_beside_a_gpu(two_gpus, tmp_path):
    run = tf_curiosity.train("dqn", config="dqn_tiny", logdir=tmp_path / "run")
    tf_curiosity.resume(
        run, num_timesteps=2 * int(read_rows(run / "progress.csv")[-1]["env_steps"])
    )
    record = json.loads((run / "run.json").read_text())
    for start in record, *record["resumes"]:
        assert start["device"].startswith("CPU")
        assert "--device=gpu insists" in start["device"]
