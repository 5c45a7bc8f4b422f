"""Recording what an environment shows."""

import contextlib
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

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
def filming(file: str | None, env: Environment) -> Iterator[Callable[[], None]]:
    """Gives a function that adds the environment's picture to `file`, if there is one."""
    if file is None:
        yield lambda: None
        return
    with recording(file, env.steps_per_second) as record:
        yield lambda: record(_picture(env))


@contextlib.contextmanager
def recording(file: str, per_second: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Gives a function that adds an RGB picture to `file`."""
    path = Path(file).expanduser()
    with staged(path) as draft:
        with contextlib.ExitStack() as stack:
            writer = None

            def record(picture: np.ndarray) -> None:
                nonlocal writer
                if writer is None:  # Only now is the size known.
                    writer = _open_writer(draft, picture, per_second)
                    stack.callback(writer.close)
                writer.send(picture)

            yield record
        if not draft.exists():
            raise RunError(f"ffmpeg did not write {path}")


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


def _open_writer(path: Path, picture: np.ndarray, fps: float) -> Generator[None, Any, None]:
    codec, pixel_format = VIDEO_FORMATS[path.suffix.lower()]
    height, width, _ = picture.shape
    writer = imageio_ffmpeg.write_frames(
        str(path),
        (width, height),
        fps=fps,
        codec=codec,
        pix_fmt_out=pixel_format,
        quality=None,
        macro_block_size=2,
        ffmpeg_log_level="error",
    )
    writer.send(None)
    return writer
