"""The `evaluate` command: episodes played by the agents of run folders and exports."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tf_curiosity.commands.playable import open_playable
from tf_curiosity.config.commands import EvaluateSettings
from tf_curiosity.errors import UserError
from tf_curiosity.process.objects import lending
from tf_curiosity.runs.progress import quietly
from tf_curiosity.serving.evaluation import Evaluation, pooled
from tf_curiosity.serving.video import check_video


def evaluate(
    sources: Mapping[str, Mapping[str, Any]], options: EvaluateSettings, shows_progress: bool = True
) -> Evaluation:
    """`sources` has each path with any objects that a script lends it."""
    if not sources:
        raise UserError("`evaluate` needs something to play; name run folders or exports.")
    if options.video is not None:
        check_video(options.video)
        if len(sources) > 1:
            raise UserError("--video films one agent; name one run or export, or leave it out.")
    opened, runs = {}, {}
    for path, lent in sources.items():  # A slip in the last shows before the first has played.
        with lending(lent):
            opened[path] = open_playable(Path(path), options)
    for path, (environment, load) in opened.items():
        with lending(sources[path]):
            signatures, num_agents = load()
            from tf_curiosity.serving.play import Player

            title = path if len(sources) > 1 else "Evaluation"
            with quietly(not shows_progress):
                runs[path] = Player(signatures, environment, options, num_agents).play(title)
    first, *others = runs.values()
    return dataclasses.replace(pooled(runs.values()) if others else first, runs=runs)
