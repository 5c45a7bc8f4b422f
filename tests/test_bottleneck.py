"""The bottleneck's corrected forms, its distractor, and the saliency command."""

import re

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

from tests.helpers import tiny_settings, warnings_of
from tests.parity.scripted import ScriptedEnvs, uneventful
from tf_curiosity.algorithms.bottleneck import assembly
from tf_curiosity.bin.main import main
from tf_curiosity.networks.weights import trainable


@pytest.mark.parametrize(
    ("flags", "share"),
    [({}, 0.5), ({"noise_type": "none"}, 0), ({"noise_type": "none", "legacy": 1}, 0.5)],
)
def test_the_share_of_frames_with_boxes(flags, share):
    black = ScriptedEnvs([uneventful(np.zeros((51, 4, 84, 84, 4), np.uint8))], num_actions=2)
    settings = tiny_settings("bottleneck", **flags)
    envs = assembly.with_distractor(settings, black, np.random.default_rng(0))
    assert not envs.reset().any()
    boxes = []
    for _ in range(50):
        envs.begin_step(slice(None), None)
        frames = envs.finish_step(slice(None)).observations[..., -1]
        boxes += frames.reshape(4, 7, 12, 7, 12).any(axis=(2, 4)).sum(axis=(1, 2)).tolist()
    assert np.mean(np.array(boxes) > 0) == pytest.approx(share, rel=0.2)
    assert set(boxes) <= {0, *range(10, 40)}


@pytest.mark.parametrize("counter", ["trainable", "counted"])
def test_adam_moves_only_a_trainable_counter(counter):
    settings = tiny_settings("bottleneck", env="CartPole-v1", counter=counter)
    agent = assembly.build_agent(settings, settings.environment().spaces())
    assert ("bonus/counter/count" in trainable(agent.variables())) == (counter == "trainable")


def test_the_originals_flags():
    assert tiny_settings("bottleneck").gamma_ext == 0.99
    assert tiny_settings("bottleneck", policy="rnn").gamma_ext == 0.999
    assert tiny_settings("bottleneck", policy="rnn", gamma_ext=0.9).gamma_ext == 0.9
    assert "--exploration_type has no effect" in warnings_of("bottleneck", exploration_type="rnd")
    assert "--noise_p has no effect" in warnings_of("bottleneck", env="CartPole-v1")


@pytest.mark.slow
@pytest.mark.xdist_group("bottleneck")
def test_saliency_draws_a_picture_and_a_video_of_the_same_game(unbroken, tmp_path, capsys):
    ratios = []
    for name in "maps.png", "maps.mp4":
        output = f"--output={tmp_path / name}"
        assert main(["saliency", str(unbroken("bottleneck")), output, "--length=12"]) == 0
        ratios += re.findall(r"Distraction ratio: (\S+)", capsys.readouterr().out)
    assert ratios[0] == ratios[1]
    assert float(ratios[0]) > 1  # It has not learnt to ignore the noise.
    assert Image.open(tmp_path / "maps.png").size == (6 * 162, 4 * 228)
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "maps.mp4")[0] == 12
