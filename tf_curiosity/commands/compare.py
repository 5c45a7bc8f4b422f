"""The `compare` command: a table or curves of groups of runs, with intervals."""

import os
from collections.abc import Sequence
from pathlib import Path

from tf_curiosity.commands.sources import find_sources, read_curves
from tf_curiosity.config.studies import PICTURES, CompareSettings
from tf_curiosity.errors import UserError
from tf_curiosity.runs.files import check_writable, staged
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.progress import warn
from tf_curiosity.studies.comparing import cautions, summarise
from tf_curiosity.studies.comparison import Comparison
from tf_curiosity.studies.groups import Source
from tf_curiosity.studies.plots import draw_figure, interval_line
from tf_curiosity.studies.scoring import Entry, by_group, comparable

_WRITERS = {".md": Comparison.markdown, ".csv": Comparison.csv, ".tex": Comparison.latex}


def compare(arguments: Sequence[str], settings: CompareSettings) -> Comparison:
    if not arguments:
        raise UserError("`compare` needs something to compare; name studies, run folders or logs.")
    sources = find_sources(arguments, settings)
    output = Path(settings.output).expanduser()
    if settings.output:
        _check_output(output, sources)
    # Our runs all have this column, whereas an original's log is best met by its own.
    column = "episode_return" if all(source.settings for source in sources) else ""
    runs, notes = read_curves(sources, settings, column)
    entries, steps = comparable(runs, settings, notes)
    groups = summarise(entries, settings)

    name = " or ".join(dict.fromkeys(entry.curve.column for entry in entries))
    name = f"normalised {name}" if settings.normalize else name
    name += f", as the mean of its last {settings.smooth} values," if settings.smooth > 1 else ""
    result = Comparison(groups, name, steps, settings.target, notes + cautions(groups, settings))
    if settings.output:
        with staged(output) as draft:
            _write(result, entries, settings, draft.with_suffix(output.suffix)).replace(draft)
    for note in result.notes:
        warn(note)
    return result


def _check_output(output: Path, sources: Sequence[Source]) -> None:
    check_writable("--output", output)
    run = RunFolder(output.resolve().parent)
    logs = [file for source in sources for file in source.files]
    logs += [run.progress, run.episodes] if run.exists() else []
    if output.is_dir() or os.path.realpath(output) in map(os.path.realpath, logs):
        raise UserError(f"--output={output} is a run's log or a folder; name another file.")


def _write(
    result: Comparison, entries: Sequence[Entry], settings: CompareSettings, path: Path
) -> Path:
    if (suffix := path.suffix.lower()) not in PICTURES:
        path.write_text(_WRITERS[suffix](result), encoding="utf-8")
        return path
    lines = {
        f"{group.label} ({group.runs} {'run' if group.runs == 1 else 'runs'})": interval_line(
            [[entry.curve for entry in runs] for runs in tasks.values()]
        )
        for group, tasks in zip(result.groups, by_group(entries).values(), strict=True)
    }
    scale = ", normalised" if settings.normalize else ""
    draw_figure(lines, settings, path, f"{scale} (IQM, 95% interval)")
    return path
