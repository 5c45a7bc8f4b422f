"""What can be shown without a GPU. `make parity-xla` runs the reference cases in its forms."""

import os
import subprocess
import sys
import types

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.graphs import Calls
from tests.helpers import VARIANTS, slow, tiny_settings
from tests.test_every_algorithm import METHODS
from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.execution import slices
from tf_curiosity.execution.compiling import take_rows
from tf_curiosity.learners.padding import discounted
from tf_curiosity.maths.discounting import discounted_sums
from tf_curiosity.networks.pooling import MaxPooling2D

PICTURES = "curiosity_vaesph", "curiosity_pix2pix", "dqn_breakout", "ppo2_breakout"
OTHERS = "multi_head_gru", "trpo", "ppo_normalised_pendulum", "actor_critic_volumes"


@pytest.fixture
def calls(monkeypatch):
    """In a GPU's forms, with slices so small that a tiny preset has several."""
    monkeypatch.setenv("TF_CURIOSITY_GPU_PATH", "1")
    monkeypatch.setattr(slices, "_GPU_SAMPLES", 1)
    return Calls(monkeypatch)


def update_once(algorithm, **flags):
    settings, assembly = tiny_settings(algorithm, **flags), ALGORITHMS[algorithm].assembly()
    agent = assembly.build_agent(settings, settings.environment().spaces())
    with assembly.open_loop(settings, agent) as loop:
        list(loop.warm_up())
        while loop.iterate().row is None:
            pass


def test_the_walk_finds_what_a_gpu_cannot_run(calls):
    def function(x, frames):
        root = tf.cond(
            x[0, 0] > 0, lambda: tf.linalg.sqrtm(x), lambda: tf.py_function(abs, [x], x.dtype)
        )
        return root, tf.gather(frames, [0]), take_rows(tf.cast(frames, tf.int8), tf.constant([0]))

    tf.function(function, autograph=False)(tf.eye(2), tf.zeros((2, 2), tf.uint8))
    assert calls.misfits() == {
        ("MatrixSquareRoot", "float32"),
        ("EagerPyFunc",),
        ("GatherV2", "int32", "uint8"),
    }


@pytest.mark.parametrize(
    "variant", ["ddpg_normalised_point", *slow(*METHODS[:5], *METHODS[6:], *PICTURES, *OTHERS)]
)
def test_acting_and_updates_have_gpu_kernels(variant, calls):
    algorithm, flags = VARIANTS[variant]
    update_once(algorithm, **flags)
    assert calls.op_types() & {"ResourceApplyAdam", "AssignVariableOp", "AssignSubVariableOp"}
    assert calls.misfits() == set()


def test_curiosity_compiles_in_slices_and_keeps_its_frames_on_the_gpu(calls):
    calls.dry = True
    update_once("curiosity", env="NoisyTV-v0", hidsize=8, feat_dim=8)
    assert ("TensorListSetItem", "XLA_GPU_JIT") in {(node.op, on) for node, on in calls.ops}
    assert calls.misfits() == set()


@pytest.mark.slow
def test_ppo2_keeps_its_frames_on_the_gpu_when_ranks_cut_its_update(calls, monkeypatch):
    two_ranks = types.SimpleNamespace(count=2, average=lambda gradients: gradients)
    monkeypatch.setattr("tf_curiosity.learners.ppo2.ranks", lambda: two_ranks)
    update_once("ppo2", env="NoisyTV-v0", network="cnn_small")
    assert calls.misfits() == set()


@pytest.mark.slow
def test_dqn_with_max_pooling_has_a_deterministic_gradient(calls):
    flags = {"qf.filters": "4,3,3", "qf.strides": 1, "qf.max_pooling": 1, "qf.hidden_sizes": 8}
    update_once("dqn", env="NoisyTV-v0", **flags)
    assert "Conv2DBackpropFilter" in calls.op_types()
    assert calls.misfits() == set()


@pytest.mark.parametrize("padding", ["same", "valid"])
@pytest.mark.parametrize(
    ("window", "strides"), [((2, 2), (2, 2)), ((3, 2), (2, 1)), ((2, 4), (3, 3))]
)
def test_max_pooling_gives_keras_numbers_with_ties_too(window, strides, padding, calls):
    rng = np.random.default_rng(0)
    pictures = tf.constant(rng.integers(-3, 0, (2, 7, 10, 3)), tf.float32)

    def pool(layer_class):
        with tf.GradientTape() as tape:
            tape.watch(pictures)
            outputs = layer_class(window, strides, padding)(pictures)
        upstream = tf.reshape(tf.range(tf.size(outputs), dtype=tf.float32), outputs.shape)
        return outputs, tape.gradient(outputs, pictures, upstream)

    ours = tf.function(lambda: pool(MaxPooling2D), autograph=False, jit_compile=True)()
    for one, other in zip(ours, pool(keras.layers.MaxPooling2D), strict=True):
        np.testing.assert_array_equal(one, other)
    assert calls.misfits() == set()


ON_ANOTHER_DEVICE = """
import numpy as np, tensorflow as tf
from tf_curiosity.execution.compiling import compile_for_arrays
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
