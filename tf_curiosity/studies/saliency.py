"""A bottleneck agent's saliency maps, laid over its frames in a picture or a video."""

import contextlib
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import Image

from tf_curiosity.envs.atari import FRAME_SHAPE, Atari
from tf_curiosity.runs.files import staged
from tf_curiosity.serving.video import VIDEO_FORMATS, recording

if TYPE_CHECKING:
    from tf_curiosity.algorithms.bottleneck.watching import Moment

PICTURE_FORMATS = ".png", ".jpg", ".jpeg"
_MOMENTS_IN_A_PICTURE = 6
_PIXELS_BETWEEN_CELLS = 8  # the product of the convolutions' strides
_CAPTION_HEIGHT = 18


@contextlib.contextmanager
def canvas(output: Path, steps: int) -> Iterator[Callable[["Moment"], None]]:
    """A video has the four panels of every step in a row. A picture has a column for a few."""
    if output.suffix.lower() in VIDEO_FORMATS:
        with recording(str(output), Atari.steps_per_second) as record:
            yield lambda moment: record(np.hstack(_panels(moment)))
        return
    shown, columns = np.linspace(steps - 1, 0, _MOMENTS_IN_A_PICTURE, False, dtype=int), []

    def draw(moment: "Moment") -> None:
        if moment.step in shown:
            columns.append(np.vstack(_panels(moment)))

    yield draw
    with staged(output) as draft:
        # Through memory, as Pillow does not notice when a JPEG's file is cut short.
        kind = Image.registered_extensions()[draft.suffix.lower()]
        Image.fromarray(np.hstack(columns)).save(encoded := io.BytesIO(), kind)
        draft.write_bytes(encoded.getvalue())


def _panels(moment: "Moment") -> list[np.ndarray]:
    size = moment.screen.shape[1::-1]
    noisy = cv2.resize(moment.noisy_frame, size, interpolation=cv2.INTER_NEAREST)
    clean_bonus, noisy_bonus = moment.bonuses
    return [
        _panel(moment.screen, moment.policy_maps[0], f"policy, step {moment.step}"),
        _panel(moment.screen, moment.bonus_maps[0], f"bonus {clean_bonus:.3g}"),
        _panel(noisy[..., None], moment.policy_maps[1], "policy, noisy"),
        _panel(noisy[..., None], moment.bonus_maps[1], f"bonus {noisy_bonus:.3g}, noisy"),
    ]


def _panel(picture: np.ndarray, cells: np.ndarray, caption: str) -> np.ndarray:
    """Each map is scaled to its own maximum, and each cell lies at the centre of what it sees."""
    side = len(cells) * _PIXELS_BETWEEN_CELLS
    heat = cv2.resize(cells / (cells.max() or 1), (side, side))
    heat = np.pad(heat, (FRAME_SHAPE[0] - side) // 2, "linear_ramp")
    heat = cv2.resize(heat, picture.shape[1::-1])
    colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    opacity = 0.25 + 0.45 * heat[..., None]
    blend = ((1 - opacity) * picture + opacity * colours).astype(np.uint8)
    panel = np.pad(blend, [(_CAPTION_HEIGHT, 0), (1, 1), (0, 0)], constant_values=255)
    return cv2.putText(
        panel, caption, (3, 13), cv2.FONT_HERSHEY_SIMPLEX, 0.42, (0, 0, 0), 1, cv2.LINE_AA
    )
