"""Recording what an environment shows."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from tf_curiosity.envs.environment import Environment
from tf_curiosity.errors import RunError, UserError
from tf_curiosity.runs.files import staged

# A codec and a pixel format that browsers play.
_FORMATS = {
    ".mp4": ("libx264", "yuv420p"),
    ".webm": ("libvpx-vp9", "yuv420p"),
    ".gif": ("gif", "rgb8"),
}


def check_video(file: str) -> None:
    if Path(file).suffix.lower() not in _FORMATS or Path(file).is_dir():
        raise UserError(f"--video={file!r} must name a file that ends in {' or '.join(_FORMATS)}.")


@contextlib.contextmanager
def recording(file: str | None, env: Environment) -> Iterator[Callable[[], None]]:
    """Gives a function that adds the environment's picture to `file`, if there is one."""
    if file is None:
        yield lambda: None
        return
    path = Path(file).expanduser()
    codec, pixel_format = _FORMATS[path.suffix.lower()]
    height, width, _ = env.render().shape
    with staged(path) as draft:
        writer = imageio_ffmpeg.write_frames(
            str(draft),
            (width, height),
            fps=env.steps_per_second,
            codec=codec,
            pix_fmt_out=pixel_format,
            quality=None,
            macro_block_size=2,
            ffmpeg_log_level="error",
        )
        with contextlib.closing(writer):
            writer.send(None)
            yield lambda: writer.send(np.ascontiguousarray(env.render()))
        if not draft.exists():
            raise RunError(f"ffmpeg did not write {path}")
