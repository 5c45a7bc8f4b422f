"""What crosses to a GPU and back, as docs/scaling.md states it."""

import json
import subprocess
import sys
import types

import numpy as np
import pytest
import tensorflow as tf
from gymnasium.spaces import Discrete

from tests.graphs import has_kernel
from tests.helpers import slow, tiny_loop
from tf_curiosity.envs.spaces import FrameStack
from tf_curiosity.execution.statistics import observe_sequences
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.normaliser import FrameNormaliser
from tf_curiosity.training.collector import Collector
from tf_curiosity.training.off_policy.replay import FrameReplay
from tf_curiosity.training.tracker import Tracker

ENVS, STEPS, FRAME = 4, 8, 84 * 84
STACKS = FrameStack(0, 255, (84, 84, 4), np.uint8)
SIZES = {
    "rnd": {"num_env": ENVS, "nsteps": STEPS, "warmup_steps": 0, "max_episode_steps": 12},
    "curiosity": {"envs_per_process": ENVS, "nsteps_per_seg": STEPS, "warmup_steps": 8},
    "ppo2": {"env": "PongNoFrameskip-v4", "num_env": ENVS, "nsteps": STEPS},
}


@pytest.fixture(autouse=True)
def gpu_path(monkeypatch):
    monkeypatch.setenv("TF_CURIOSITY_GPU_PATH", "1")


@pytest.mark.parametrize("algorithm", ["rnd", *slow("curiosity", "ppo2")])
def test_an_iteration_sends_each_frame_once_and_waits_only_to_act_and_to_log(algorithm):
    command = [sys.executable, "-m", "tests.transfers", algorithm, json.dumps(SIZES[algorithm])]
    counts = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert counts["ends"] == (ENVS if algorithm == "rnd" else 0)
    whole_stacks = ENVS + counts["ends"]
    assert counts["pictures sent"] == FRAME * (ENVS * STEPS + 4 * whole_stacks)
    assert "pictures read" not in counts
    for direction in "sent", "read":
        assert 0 < counts[f"numbers {direction}"] < 1300 * ENVS * (STEPS + 1)
    assert 2 * (STEPS + 1) < counts["waits"] <= 2 * (STEPS + 1) + 3
    as_bytes = {"T": {"type": tf.uint8.as_datatype_enum}}
    as_index = {"type": tf.int32.as_datatype_enum}
    for op in set(counts["ops"]) - {"Identity", "Reshape"} | {"Transpose"}:  # outside any graph
        attributes = as_bytes | {"Tidx": as_index, "Index": as_index}
        assert has_kernel(tf.compat.v1.NodeDef(op=op, attr=attributes), "GPU")


class HostCopy(Tracker):
    reads_observations = True

    def finish(self, rollout, rng):
        self.observations = rollout.observations
        return rollout


@pytest.mark.parametrize(
    ("algorithm", "flags"),
    [
        ("rnd", {"max_episode_steps": 5}),
        ("ppo2", {"network": "cnn_small", "max_episode_steps": 5}),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                ("curiosity", {"max_episode_steps": 5}),
                ("bottleneck", {"max_episode_steps": 5, "noise_type": "box", "noise_p": 0.5}),
                ("actor_critic", {"max_episode_steps": 5}),
            ]
        ),
    ],
)
def test_the_device_has_the_stacks_that_the_game_showed(algorithm, flags, monkeypatch):
    build, host = Collector.__init__, HostCopy()

    def with_host_copy(collector, envs, policy, nsteps, trackers=(), small=False):
        build(collector, envs, policy, 12, [host], small)

    monkeypatch.setattr(Collector, "__init__", with_host_copy)
    with tiny_loop(algorithm, env="BreakoutNoFrameskip-v4", **flags) as (_, loop):
        for _ in range(2):
            rollout = loop.collector.collect(np.random.default_rng(0)).rollout
            assert tf.is_tensor(rollout.observations)
            assert rollout.news[:, 1:].any()
            np.testing.assert_array_equal(rollout.observations, host.observations)


def test_statistics_on_the_device_are_the_hosts():
    rng = np.random.default_rng(0)
    host, device = (FrameNormaliser(ObservationFormat(STACKS), True) for _ in range(2))
    for _ in range(2):
        sequences = rng.integers(256, size=(3, 6, *STACKS.shape), dtype=np.uint8)
        observe_sequences(host, sequences)
        observe_sequences(device, tf.constant(sequences))
    for ours, expected in zip(device.moments(), host.moments(), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-5)


def test_dqn_sends_five_frames_for_a_transition_and_stacks_them_there():
    spaces = types.SimpleNamespace(observation_space=STACKS, action_space=Discrete(2))
    replay = FrameReplay(spaces, capacity=10, n_envs=1)
    gather = tf.function(replay.gather, autograph=False)
    graph = gather.get_concrete_function(replay.tables, tf.zeros(32, tf.int32)).graph
    crossing = [
        tensor.shape.num_elements()
        for op in graph.get_operations()
        for tensor in op.inputs
        if tensor.dtype == tf.uint8 and "CPU" in tensor.op.device and "CPU" not in op.device
    ]
    assert crossing == [32 * 5 * FRAME]
