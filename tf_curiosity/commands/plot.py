"""The `plot` command: our runs and the originals' logs, with the seeds of a setting as one line."""

import collections
from collections.abc import Sequence
from pathlib import Path

from tf_curiosity.commands.sources import find_sources, read_curves
from tf_curiosity.config.studies import PlotSettings
from tf_curiosity.errors import UserError
from tf_curiosity.legacy.curves import Curve
from tf_curiosity.runs.files import check_writable, staged
from tf_curiosity.runs.progress import say, warn
from tf_curiosity.studies.groups import Source, label_of, own_names, telling_flags
from tf_curiosity.studies.plots import draw_figure, interval_line, mean_line, with_seeds


def plot(arguments: Sequence[str], settings: PlotSettings) -> Path:
    if not arguments:
        raise UserError("`plot` needs something to draw; name studies, run folders or logs.")
    output = Path(settings.output).expanduser()
    check_writable("--output", output)
    runs, notes = read_curves(find_sources(arguments, settings), settings)
    for note in notes:
        warn(note)

    groups: dict[str, list[Curve]] = collections.defaultdict(list)
    labels = _labels([source for source, _ in runs], settings.each)
    for (_, curve), label in zip(runs, labels, strict=True):
        groups[label].append(curve)
    by_interval = settings.band == "interval"
    lines = {
        with_seeds(label, curves): interval_line([curves])
        if by_interval
        else mean_line(curves, band=settings.band == "range")
        for label, curves in groups.items()
    }
    with staged(output) as draft:
        draw_figure(lines, settings, draft, " (IQM, 95% interval)" if by_interval else "")
    for label, curves in zip(lines, groups.values(), strict=True):
        last = max(curve.steps[-1] for curve in curves)
        say(f"{label}: {curves[0].column} up to {settings.x or 'step'} {last:,.0f}")
    say(f"Plot: {output}")
    return output


def _labels(sources: list[Source], each: bool) -> list[str]:
    if each:
        names = zip(sources, own_names(sources), strict=True)
        return [f"{source.label} {name}".lstrip() for source, name in names]
    return [
        label_of(flags, source.settings.env if source.settings and "algorithm" in flags else "")
        for source, flags in zip(sources, telling_flags(sources), strict=True)
    ]
