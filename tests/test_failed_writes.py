"""A video or an export that cannot be written is one line, and changes no file."""

import contextlib
import resource

import imageio_ffmpeg
import numpy as np
import pytest

from tests.helpers import files_under
from tf_curiosity import RunError
from tf_curiosity.bin.main import main
from tf_curiosity.runs.files import staged
from tf_curiosity.serving.video import VIDEO_FORMATS, recording


@contextlib.contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def film(path, frames, shape=(33, 47, 3)):
    with recording(str(path), 15) as record:
        for picture in np.random.default_rng(0).integers(256, size=(frames, *shape), dtype="u1"):
            record(picture)


@pytest.mark.parametrize("suffix", VIDEO_FORMATS)
def test_a_video_that_is_cut_short_leaves_the_old_one(suffix, tmp_path, capfd):
    path = tmp_path / f"old{suffix}"
    film(path, 9)
    assert imageio_ffmpeg.count_frames_and_secs(path)[0] == 9
    before = files_under(tmp_path)
    with pytest.raises(RunError, match=f"{path.name} .File too large"):  # noqa: SIM117
        with files_limited_to(path.stat().st_size - 100):
            film(path, 9)
    assert files_under(tmp_path) == before
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("frames", [1, 300])
@pytest.mark.parametrize(
    ("script", "reason"), [("exit 3", "status 3"), ("kill -9 $$", "status -9")]
)
def test_any_failure_of_ffmpeg_is_reported(script, reason, frames, tmp_path, monkeypatch):
    """With many frames it has gone before the last."""
    program = tmp_path / "ffmpeg"
    program.write_text(f'#!/bin/sh\nfor last; do :; done; echo broken > "$last"\n{script}\n')
    program.chmod(0o755)
    monkeypatch.setattr(imageio_ffmpeg, "get_ffmpeg_exe", lambda: str(program))
    with pytest.raises(RunError, match=reason):
        film(tmp_path / "new.mp4", frames)
    assert list(tmp_path.iterdir()) == [program]


def test_an_error_while_filming_is_not_blamed_on_ffmpeg(tmp_path):
    def play():
        with recording(str(tmp_path / "new.mp4"), 15) as record:
            record(np.zeros((8, 8, 3), np.uint8))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        play()
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("limit", [100, 8192, 30_000])
def test_an_export_that_is_cut_short_leaves_nothing(limit, unbroken, tmp_path, capsys):
    """The limits stop its description, its weights and its graph."""
    run = unbroken("dqn")
    capsys.readouterr()
    with files_limited_to(limit):
        status = main(["export", str(run), f"--output={tmp_path}/export"])
    (line,) = capsys.readouterr().err.splitlines()
    assert status == 1
    assert f"{tmp_path}/export could not be written (File too large)" in line
    assert not any(tmp_path.iterdir())


def test_only_a_write_that_succeeds_makes_its_parent_folders(tmp_path):
    path = tmp_path / "new" / "folders" / "plot.png"
    with contextlib.suppress(RunError), staged(path) as draft:
        draft.write_text("a part")
        raise RunError
    assert not any(tmp_path.iterdir())
    with staged(path) as draft:
        draft.write_text("whole")
    assert path.read_text() == "whole"
    assert list(tmp_path.iterdir()) == [tmp_path / "new"]
