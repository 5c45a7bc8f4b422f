"""What can be shown without a GPU. `make parity-xla` runs the reference cases in its forms."""

import functools
import os
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework import kernels

from tests.helpers import VARIANTS, slow, tiny_settings
from tests.test_every_algorithm import METHODS
from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.learners.padding import discounted
from tf_curiosity.machine import start_tensorflow
from tf_curiosity.maths.discounting import discounted_sums

PICTURES = "curiosity_vaesph", "curiosity_pix2pix", "dqn_breakout", "ppo2_breakout"
OTHERS = "multi_head_gru", "trpo", "ppo_normalised_pendulum", "actor_critic_volumes"
# They call other functions, which are checked themselves.
CALLS = {
    "PartitionedCall",
    "StatefulPartitionedCall",
    "While",
    "StatelessWhile",
    "If",
    "StatelessIf",
}


@functools.cache
def gpu_kernels(op_type):
    registered = kernels.get_registered_kernels_for_op(op_type).kernel
    return [kernel for kernel in registered if kernel.device_type in ("GPU", "DEFAULT")]


def runs_on_gpu(op):
    def allows(constraint):
        attribute = op.node_def.attr[constraint.name]
        types = attribute.list.type or [attribute.type]
        return set(types) <= set(constraint.allowed_values.list.type)

    return any(all(map(allows, kernel.constraint)) for kernel in gpu_kernels(op.type))


def misfits(graphs):
    return {
        (op.type, *{each.dtype.name for each in op.inputs})
        for graph in graphs
        for op in graph.get_operations()
        if "PyFunc" in op.type
        or (
            any(each.dtype.is_floating for each in (*op.inputs, *op.outputs))
            and op.type not in {"Placeholder", *CALLS}
            and not runs_on_gpu(op)
        )
    }


@pytest.fixture
def traced(monkeypatch):
    """Every graph that gets built, those of loops and branches too."""
    graphs, build = [], tf.Graph.__init__

    def record(graph):
        build(graph)
        graphs.append(graph)

    monkeypatch.setattr(tf.Graph, "__init__", record)
    monkeypatch.setenv("TF_CURIOSITY_GPU_PATH", "1")
    return graphs


def test_the_walk_finds_what_a_gpu_cannot_run(traced):
    def body(x):
        return tf.linalg.sqrtm(x)

    def function(x):
        return tf.cond(x[0, 0] > 0, lambda: body(x), lambda: tf.py_function(abs, [x], x.dtype))

    tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec((2, 2)))
    assert {found[0] for found in misfits(traced)} >= {"MatrixSquareRoot", "EagerPyFunc"}


@pytest.mark.parametrize(
    "variant", ["ddpg_normalised_point", *slow(*METHODS[:5], *METHODS[6:], *PICTURES, *OTHERS)]
)
def test_acting_and_updates_have_gpu_kernels(variant, traced):
    algorithm, flags = VARIANTS[variant]
    settings, assembly = tiny_settings(algorithm, **flags), ALGORITHMS[algorithm].assembly()
    agent = assembly.build_agent(settings, settings.environment().spaces())
    with assembly.open_loop(settings, agent) as loop:
        list(loop.warm_up())
        while loop.iterate().row is None:
            pass
    assert len(traced) > 1
    assert misfits(traced) == set()


ON_ANOTHER_DEVICE = """
import numpy as np, tensorflow as tf
from tf_curiosity.networks.compiling import compile_for_arrays
with tf.device("/device:XLA_CPU:0"):
    act = compile_for_arrays(lambda x: x * 2, jit_compile=True)
    assert [act(np.float32([n]))[0] for n in (1, 2, 3)] == [2, 4, 6]
"""


@pytest.mark.slow
def test_acting_on_another_device_sees_each_new_input():
    """XLA's own CPU device gets copies of its inputs, as a GPU does."""
    own = {"TF_XLA_FLAGS": "--tf_xla_enable_xla_devices", "TF_CURIOSITY_GPU_PATH": "1"}
    subprocess.run([sys.executable, "-c", ON_ANOTHER_DEVICE], env=os.environ | own, check=True)


def test_discounting_in_passes_gives_the_filters_sums(monkeypatch):
    monkeypatch.setenv("TF_CURIOSITY_GPU_PATH", "1")
    for horizon in 1, 2, 7, 64, 65:
        grid = np.random.default_rng(horizon).normal(size=(3, horizon))
        np.testing.assert_allclose(discounted(tf.constant(grid), 0.9), discounted_sums(grid, 0.9))


def test_a_gpu_that_is_missing_is_one_line(refused, monkeypatch, tmp_path):
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: [])
    line = refused(
        "train", "ppo2", "--config=ppo2_tiny", "--device=gpu", f"--logdir={tmp_path}/run"
    )
    assert "pip install 'tensorflow[and-cuda]'" in line
    assert not any(tmp_path.iterdir())


def test_a_rank_takes_its_own_gpu_and_grows_its_memory_with_tf32_off(monkeypatch):
    calls = []
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: ["a", "b"])
    monkeypatch.setattr(tf.config, "set_visible_devices", lambda *given: calls.append(given))
    for name in "set_memory_growth", "enable_tensor_float_32_execution", "enable_op_determinism":
        monkeypatch.setattr(tf.config.experimental, name, lambda *given: calls.append(given))
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda x: {"device_name": x})
    assert start_tensorflow("auto", deterministic=True, place=1) == "GPU (b)"
    assert start_tensorflow("cpu").startswith("CPU")
    assert calls == [(), (False,), ("a", True), ("b", True), (["b"], "GPU"), ([], "GPU")]
