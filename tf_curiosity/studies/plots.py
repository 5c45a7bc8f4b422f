"""Learning curves in a figure, with the seeds of a setting as one line."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tf_curiosity.config.studies import CurveSettings
from tf_curiosity.legacy.curves import Curve
from tf_curiosity.studies.estimates import interval, iqm

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_POINTS = 2000
_INTERVAL_POINTS, _INTERVAL_RESAMPLES = 200, 2000
_MAX_LABEL = 80
_COLOURS = 10  # in matplotlib's cycle
_DASHES = "-", "--", "-."
_MAX_LABELS_INSIDE = 6


class Line(NamedTuple):
    steps: np.ndarray
    centre: np.ndarray
    of_fewer: np.ndarray  # where some runs have no data
    band: tuple[np.ndarray, np.ndarray] | None


def mean_line(curves: list[Curve], band: bool = True) -> Line:
    """In a band from the lowest to the highest."""
    steps, values = on_common_steps(curves)
    limits = (values.min(axis=0), values.max(axis=0)) if band else None
    return Line(steps, values.mean(axis=0), values.count(axis=0) < len(curves), limits)


def interval_line(tasks: Sequence[list[Curve]]) -> Line:
    """The IQM of the runs of all tasks, in its interval where every run has data."""
    curves = [curve for task in tasks for curve in task]
    steps, values = on_common_steps(curves, _INTERVAL_POINTS if len(curves) > 1 else _MAX_POINTS)
    centre = np.array([iqm([each.compressed()]) if each.count() else np.nan for each in values.T])
    of_fewer = values.count(axis=0) < len(curves)
    if of_fewer.all():
        return Line(steps, centre, of_fewer, None)
    strata = np.split(values.data[:, ~of_fewer].T, np.cumsum(list(map(len, tasks)))[:-1], axis=1)
    band = np.full((2, len(steps)), np.nan)
    band[:, ~of_fewer] = interval(iqm, strata, _INTERVAL_RESAMPLES) or np.nan
    return Line(steps, centre, of_fewer, (band[0], band[1]))


def draw_figure(
    lines: dict[str, Line], settings: CurveSettings, path: Path, remark: str = ""
) -> None:
    """`remark` follows the name of the values."""
    import matplotlib as mpl  # It takes a second, which --help should not.
    from matplotlib.figure import Figure

    # A label is plain text, and may have letters that the font lacks.
    with mpl.rc_context({"text.parse_math": False}), warnings.catch_warnings(action="ignore"):
        figure = Figure((7, 4), dpi=110, layout="constrained")
        axes = figure.subplots()
        draw_lines(axes, lines)
        axes.set(ylabel=(settings.y or "return") + remark, title=settings.title)
        if settings.x:
            axes.set_xlabel(settings.x)
        legend = axes.get_legend()
        assert legend is not None
        if beside := len(lines) > _MAX_LABELS_INSIDE:  # The picture grows to hold it.
            legend.set(loc="upper left", bbox_to_anchor=(1, 1), in_layout=False)
        grown = {"bbox_inches": "tight", "bbox_extra_artists": [legend]} if beside else {}
        # Through memory, as Pillow does not notice when a JPEG's file is cut short.
        figure.savefig(encoded := io.BytesIO(), format=path.suffix[1:].lower(), **grown)  # type: ignore[arg-type]
    path.write_bytes(encoded.getvalue())


def draw_lines(axes: "Axes", lines: dict[str, Line]) -> None:
    from matplotlib.ticker import EngFormatter

    handles = []
    for index, (steps, centre, of_fewer, band) in enumerate(lines.values()):
        colour, dashes = f"C{index % _COLOURS}", _DASHES[index // _COLOURS % len(_DASHES)]
        marker = "o" if np.count_nonzero(~of_fewer) < 3 else None
        whole = np.ma.masked_where(of_fewer, centre)
        handles += axes.plot(steps, whole, color=colour, linestyle=dashes, marker=marker)
        axes.plot(steps, centre, ":", color=colour, linewidth=0.8)
        if band:
            axes.fill_between(steps, *band, color=colour, alpha=0.2, linewidth=0)
    axes.legend(handles, [textwrap.fill(label, _MAX_LABEL) for label in lines], fontsize="small")
    axes.set_xlabel("agent steps")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)


def on_common_steps(
    curves: list[Curve], points: int = _MAX_POINTS
) -> tuple[np.ndarray, np.ma.MaskedArray]:
    """The steps, and values [seeds, steps] that are masked outside each seed's own log."""
    steps = np.unique(np.concatenate([curve.steps for curve in curves]))
    steps = steps[np.unique(np.linspace(0, len(steps) - 1, points).round().astype(int))]
    values = [np.interp(steps, each.steps, each.values, np.nan, np.nan) for each in curves]
    return steps, np.ma.masked_invalid(values)


def with_seeds(label: str, curves: list[Curve]) -> str:
    return f"{label} ({len(curves)} seeds)" if len(curves) > 1 else label
