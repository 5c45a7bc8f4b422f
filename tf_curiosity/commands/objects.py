"""Opening a run that a script's own objects trained."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tf_curiosity.commands.agents import read_settings
from tf_curiosity.config.flags import Flags, from_keywords
from tf_curiosity.config.objects import KEYWORDS, name_objects
from tf_curiosity.errors import UserError
from tf_curiosity.runs.flags import read_flags
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.run import Run


def given_again(path: str | os.PathLike[str], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """By their names: the objects among `keywords`, which must be the run's, and any it kept."""
    if stray := keywords.keys() - KEYWORDS:
        raise UserError(
            f"there is no keyword {min(stray)}; of objects, give {', '.join(KEYWORDS)}."
        )
    flags, lent = name_objects(keywords)
    if assignments := from_keywords(flags):
        run = RunFolder(Path(path).expanduser())
        stored = read_settings(run)
        given = Flags(type(stored)).parse(read_flags(run) + assignments).fixed_values()
        for name, value in stored.fixed_values().items():
            if given[name] != value:
                raise UserError(
                    f"{run.path} was trained with {name}={value!r}, not {given[name]!r}; pass what "
                    "it was trained with, or start a new run with init_from."
                )
    return {**(path.objects if isinstance(path, Run) else {}), **lent}


@contextlib.contextmanager
def weights_kept(lent: Mapping[str, Any]) -> Iterator[None]:
    """Around loading a run's weights into a script's bonus, which may be training still."""
    trained = [each for each in lent.values() if getattr(each, "was_trained", False)]
    before = [bonus.get_weights() for bonus in trained]
    try:
        yield
    finally:
        for bonus, weights in zip(trained, before, strict=True):
            bonus.set_weights(weights)
