"""The `saliency` command: where a bottleneck agent looks, with boxes of noise and without."""

import itertools
from pathlib import Path

import numpy as np

from tf_curiosity.algorithms.bottleneck.settings import BottleneckSettings
from tf_curiosity.commands.agents import restore_agent, settings_to_run
from tf_curiosity.config.commands import SaliencySettings
from tf_curiosity.errors import UserError
from tf_curiosity.runs.files import check_writable
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.progress import say
from tf_curiosity.serving.video import VIDEO_FORMATS
from tf_curiosity.studies.saliency import PICTURE_FORMATS, canvas


def draw_saliency(path: Path, options: SaliencySettings) -> float:
    """Gives the distraction ratio."""
    run, output = RunFolder(path.expanduser()), Path(options.output).expanduser()
    suffixes = *PICTURE_FORMATS, *VIDEO_FORMATS
    if output.suffix.lower() not in suffixes or output.is_dir():
        raise UserError(f"--output must name a file that ends in {' or '.join(suffixes)}.")
    check_writable("--output", output)
    settings = settings_to_run(run)
    if not isinstance(settings, BottleneckSettings) or settings.bonus or not settings.plays_atari:
        raise UserError(f"{run.path} has no bottleneck on Atari; give a run of `train bottleneck`.")
    environment = settings.environment()
    agent = restore_agent(run, settings, environment.spaces(), run.snapshot(options.chosen_step))
    from tf_curiosity.algorithms.bottleneck.watching import watch

    totals = np.zeros(2)
    with canvas(output, options.length) as draw:
        for moment in itertools.islice(watch(agent, environment, options.seed), options.length):
            totals += moment.bonuses
            draw(moment)
    clean, noisy = totals / options.length
    say(f"Mean bonus: {clean:.4g} on clean frames, {noisy:.4g} on noisy ones")
    say(f"Distraction ratio: {noisy / clean:.3f}\nMaps: {output}")
    return noisy / clean
