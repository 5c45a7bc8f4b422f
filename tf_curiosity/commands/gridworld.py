"""The `gridworld` command: action balance's tabular experiment, in a new folder."""

import datetime
from pathlib import Path

from tf_curiosity.algorithms.action_balance.grid_settings import GridSettings
from tf_curiosity.runs.files import check_new_folder, staged
from tf_curiosity.runs.progress import say, warn
from tf_curiosity.studies.gridworld import run_experiment


def gridworld(settings: GridSettings) -> Path:
    name = settings.save_name or f"logs/default-{datetime.datetime.now():%Y%m%d-%H%M%S-%f}"
    output = Path(name).expanduser()
    check_new_folder("--save_name", output)
    for flag in "env", "test":
        if getattr(settings, flag):
            warn(f"--{flag} has no effect, as in the original.")
    with staged(output) as folder:
        folder.mkdir()
        run_experiment(settings, folder)
    say(f"The tables and the plot are in {output}")
    return output
