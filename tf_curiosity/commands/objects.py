"""Opening a run that a script's own objects trained."""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tf_curiosity.commands.agents import read_settings
from tf_curiosity.config.flags import Flags, from_keywords
from tf_curiosity.config.objects import KEYWORDS, name_objects, name_values
from tf_curiosity.errors import UserError
from tf_curiosity.process.objects import is_lent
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
    if from_keywords(flags):
        run = RunFolder(Path(path).expanduser())
        difference = _difference(run, flags)
        if difference and isinstance(keywords.get("bonus"), functools.partial):
            # A sweep that varied it put its arguments into its name.
            (name,), of_bonus = name_values("bonus", [keywords["bonus"]])
            if not _difference(run, flags | {"bonus": name, "bonus_kwargs": None}):
                difference, lent = "", lent | of_bonus
        if difference:
            raise UserError(
                f"{run.path} was trained with {difference}; pass what it was trained with, or "
                "start a new run with init_from."
            )
    return {**(path.objects if isinstance(path, Run) else {}), **lent}


def _difference(run: RunFolder, flags: Mapping[str, Any]) -> str:
    stored = read_settings(run)
    given = Flags(type(stored)).parse(read_flags(run) + from_keywords(flags))
    was, now = stored.fixed_values(), given.fixed_values()
    if name := next((name for name in was if was[name] != now[name]), None):
        return f"{name}={was[name]!r}, not {now[name]!r}"
    pairs = zip(stored.named_code(), given.named_code(), strict=True)
    return next((f"{x}, not {y}" for x, y in pairs if is_lent(x) != is_lent(y)), "")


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
