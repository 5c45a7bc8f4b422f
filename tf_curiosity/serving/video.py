"""Recording what an environment shows."""

import contextlib
import subprocess
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import IO

import imageio_ffmpeg
import numpy as np

from tf_curiosity.envs.environment import Environment
from tf_curiosity.errors import RunError, UserError
from tf_curiosity.runs.files import check_writable, staged

# A codec and a pixel format that browsers play.
VIDEO_FORMATS = {
    ".mp4": ("libx264", "yuv420p"),
    ".webm": ("libvpx-vp9", "yuv420p"),
    ".gif": ("gif", "rgb8"),
}


def check_video(file: str) -> None:
    if Path(file).suffix.lower() not in VIDEO_FORMATS or Path(file).is_dir():
        raise UserError(
            f"--video={file!r} must name a file that ends in {' or '.join(VIDEO_FORMATS)}."
        )
    check_writable("--video", Path(file).expanduser())


@contextlib.contextmanager
def filming(file: str | None, env: Callable[[], Environment]) -> Iterator[Callable[[], None]]:
    """Gives a function that adds the present environment's picture to `file`, if there is one."""
    if file is None:
        yield lambda: None
        return
    with recording(file, env().steps_per_second) as record:
        yield lambda: record(_picture(env()))


@contextlib.contextmanager
def recording(file: str, per_second: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Gives a function that adds an RGB picture to `file`."""
    path = Path(file).expanduser()
    with staged(path) as draft, contextlib.ExitStack() as stack:
        pipe = None

        def record(picture: np.ndarray) -> None:
            nonlocal pipe
            if pipe is None:  # Only now is the size known.
                pipe = stack.enter_context(_ffmpeg(_command(draft, picture, per_second), path))
            pipe.write(picture.tobytes())

        yield record


def _picture(env: Environment) -> np.ndarray:
    try:
        picture = np.ascontiguousarray(env.render(), np.uint8)
        if picture.ndim != 3 or picture.shape[-1] != 3:
            raise ValueError(f"its picture has shape {picture.shape}")
    except Exception as error:
        raise UserError(
            f"--video needs an environment that renders in RGB, but this one does not ({error!r}); "
            "leave it out."
        ) from error
    return picture


def _command(output: Path, picture: np.ndarray, per_second: float) -> list[str]:
    codec, pixel_format = VIDEO_FORMATS[output.suffix.lower()]
    height, width, _ = picture.shape
    rate = Fraction(per_second).limit_denominator()
    options = (
        f"-v error -xerror -f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {rate} -i - "
        f"-vcodec {codec} -pix_fmt {pixel_format} "
        f"-s {width + width % 2}x{height + height % 2}"  # The codecs need even sides.
    )
    return [imageio_ffmpeg.get_ffmpeg_exe(), *options.split(), str(output)]


@contextlib.contextmanager
def _ffmpeg(command: list[str], video: Path) -> Iterator[IO[bytes]]:
    """Gives its input. imageio-ffmpeg's own writer never asks whether ffmpeg has failed."""
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        process_group=0,  # Ctrl-C is ours to handle.
        restore_signals=False,  # At a limit on a file's size it then says so, and dumps no core.
    )
    assert process.stdin
    stopped_early = False
    try:
        yield process.stdin
    except BrokenPipeError:
        stopped_early = True
    except BaseException:
        process.kill()
        raise
    finally:
        complaints = process.communicate()[1].decode(errors="replace").splitlines()
    if process.returncode or complaints or stopped_early:
        reason = complaints[0].rpartition(": ")[2] if complaints else f"status {process.returncode}"
        raise RunError(f"ffmpeg could not write {video} ({reason}); mend that and try again.")
