"""Nothing reaches oneDNN's reference kernels on a processor that has only AVX2.

oneDNN reads its variables once, so each check is a process that runs one function of this file.
"""

import os
import platform
import subprocess
import sys
from pathlib import Path
from unittest import mock

import keras
import numpy as np
import pytest
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

import tf_curiosity
from tests.helpers import slow, tiny
from tests.serve_exports import random_input
from tf_curiosity.bin.main import main

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="AVX2 is x86's")

SPACES = Box(0, 255, (44, 44, 1), np.uint8), Discrete(3)
# Two environments act one at a time.
RUNS = {
    "rnd": {"num_env": 2, "nminibatches": 1},
    "bottleneck": {"num_env": 2, "nminibatches": 1},
    "action_balance": {"num_env": 2, "nminibatches": 1},
    "multi_head": {"num_env": 2, "nminibatches": 1},
    "curiosity_vaesph": {"envs_per_process": 2, "nminibatches": 1},
    "curiosity_pix2pix": {"envs_per_process": 2},
    "ppo2_breakout": {"num_env": 2},
    "actor_critic_breakout": {"num_processes": 2},
    "actor_critic_pixels": {"num_processes": 1},
    "actor_critic_volumes": {"num_processes": 1},
    "dqn_breakout": {"qf.max_pooling": 1},
}


def kernels_of(function, *arguments, folder):
    """The operations that oneDNN ran, each with its implementation."""
    start = "from tf_curiosity.process.machine import start_tensorflow; start_tensorflow()"
    script = f"{start}; from {__name__} import *; {function.__name__}(*{arguments!r})"
    own = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ONEDNN_VERBOSE": "1", "TF_CURIOSITY_GPU_PATH": "0"}
    own["PYTHONPATH"] = os.pathsep.join([*sys.path, str(Path(__file__).parents[1])])
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | own, cwd=folder, text=True
    )
    lines = (line.partition(",exec,cpu,")[2] for line in printed.splitlines())
    return {tuple(line.split(",")[:2]) for line in lines if line}


def assert_no_reference(kernels):
    assert "convolution" in dict(kernels)
    assert {kernel for kernel in kernels if "ref" in kernel[1]} == set()


def serve(export):
    """As a stranger would, on one observation."""
    model = tf.saved_model.load(export)
    for function in model.signatures.values():
        specs, rng = function.structured_input_signature[1], np.random.default_rng(0)
        function(**{name: random_input(name, spec, 1, rng) for name, spec in specs.items()})


def use_a_run(algorithm, flags):
    tf_curiosity.train(algorithm, **flags, logdir="run")
    tf_curiosity.evaluate("run", episodes=1)
    tf_curiosity.export("run", "export")
    serve("export")
    tf_curiosity.evaluate("export", episodes=1, video="video.mp4")
    if algorithm == "bottleneck":
        assert main(["saliency", "run", "--output=maps.png", "--length=2"]) == 0


def convolve_one_picture():
    bonus = tf_curiosity.RndBonus(*SPACES, width=1)
    tf.function(bonus.call, bonus.transition_specs(), autograph=False)(*bonus.blank_transition())


def test_one_picture_in_a_batch_of_any_size(tmp_path):
    assert_no_reference(kernels_of(convolve_one_picture, folder=tmp_path))


@pytest.mark.parametrize("variant", slow(*RUNS))
def test_every_command_of_every_algorithm_on_pictures(variant, tmp_path):
    assert_no_reference(kernels_of(use_a_run, *tiny(variant, **RUNS[variant]), folder=tmp_path))


@pytest.mark.slow
def test_an_export_with_plain_convolutions_is_slow_only_elsewhere(unbroken, tmp_path):
    with mock.patch("tf_curiosity.networks.convolution.convolve", tf.nn.conv2d):
        export = str(tf_curiosity.export(unbroken("rnd"), tmp_path / "export"))
    assert ("convolution", "ref:any") in kernels_of(serve, export, folder=tmp_path)
    assert_no_reference(kernels_of(play, export, folder=tmp_path))


def play(export):
    tf_curiosity.evaluate(export, episodes=1)


def train_bonuses_on_single_steps():
    class OwnLayers(tf_curiosity.Bonus):
        def __init__(self, *spaces):
            super().__init__(*spaces)
            self.convolution = keras.layers.Conv2D(4, 3)

        def call(self, observation, action, next_observation):
            features = self.convolution(tf.cast(next_observation, tf.float32))
            return tf.reduce_mean(tf.square(features), (1, 2, 3))

    step = SPACES[0].sample(), 1, SPACES[0].sample()
    vae = tf_curiosity.CuriosityBonus(*SPACES, feat_learning="vaesph")
    for bonus in tf_curiosity.RndBonus(*SPACES), vae, OwnLayers(*SPACES):
        trainer = tf_curiosity.BonusTrainer(bonus)
        trainer.rewards(*step)
        trainer.update(*step)


@pytest.mark.slow
def test_a_bonus_in_a_loop_with_one_environment(tmp_path):
    assert_no_reference(kernels_of(train_bonuses_on_single_steps, folder=tmp_path))
