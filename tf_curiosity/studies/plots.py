"""Learning curves in a figure, with the seeds of a setting as one line."""

import io
import textwrap
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tf_curiosity.config.commands import PlotSettings
from tf_curiosity.legacy.curves import Curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_POINTS = 2000
_MAX_LABEL = 80


def draw_figure(lines: dict[str, list[Curve]], settings: PlotSettings, path: Path) -> None:
    import matplotlib as mpl  # It takes a second, which --help should not.
    from matplotlib.figure import Figure

    # A label is plain text, and may have letters that the font lacks.
    with mpl.rc_context({"text.parse_math": False}), warnings.catch_warnings(action="ignore"):
        figure = Figure((7, 4), dpi=110, layout="constrained")
        axes = figure.subplots()
        draw_lines(axes, lines)
        axes.set(ylabel=settings.y or "return", title=settings.title)
        if settings.x:
            axes.set_xlabel(settings.x)
        # Through memory, as Pillow does not notice when a JPEG's file is cut short.
        figure.savefig(encoded := io.BytesIO(), format=path.suffix[1:].lower())
    path.write_bytes(encoded.getvalue())


def draw_lines(axes: "Axes", lines: dict[str, list[Curve]]) -> None:
    """The mean of each line's seeds, in a band from the lowest to the highest."""
    from matplotlib.ticker import EngFormatter

    handles = []
    for curves in lines.values():
        steps, values = on_common_steps(curves)
        mean, of_fewer = values.mean(axis=0), values.count(axis=0) < len(curves)
        marker = "o" if len(steps) < 3 else None
        (line,) = axes.plot(steps, np.ma.masked_where(of_fewer, mean), marker=marker)
        axes.plot(steps, mean, ":", color=line.get_color(), linewidth=0.8)  # where a seed has ended
        low, high = values.min(axis=0), values.max(axis=0)
        axes.fill_between(steps, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
        handles.append(line)
    labels = [textwrap.fill(with_seeds(*line), _MAX_LABEL) for line in lines.items()]
    axes.legend(handles, labels, fontsize="small")
    axes.set_xlabel("agent steps")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)


def on_common_steps(curves: list[Curve]) -> tuple[np.ndarray, np.ma.MaskedArray]:
    """The steps, and values [seeds, steps] that are masked outside each seed's own log."""
    steps = np.unique(np.concatenate([curve.steps for curve in curves]))
    steps = steps[np.unique(np.linspace(0, len(steps) - 1, _MAX_POINTS).round().astype(int))]
    values = [np.interp(steps, each.steps, each.values, np.nan, np.nan) for each in curves]
    return steps, np.ma.masked_invalid(values)


def with_seeds(label: str, curves: list[Curve]) -> str:
    return f"{label} ({len(curves)} seeds)" if len(curves) > 1 else label
