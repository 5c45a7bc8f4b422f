"""--init_from: a new agent takes over the layers of an earlier run that fit it."""

import collections
import fnmatch
import math
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from tf_curiosity.config.settings import read_step
from tf_curiosity.config.training import TrainSettings
from tf_curiosity.errors import UserError
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.progress import say
from tf_curiosity.state import State

if TYPE_CHECKING:
    from tf_curiosity.training.agent import Agent


def read_source(settings: TrainSettings) -> State | None:
    if not settings.init_from:
        return None
    run = RunFolder(Path(settings.init_from).expanduser())
    if not run.exists():
        raise UserError(
            f"--init_from={settings.init_from} is no run folder; give the --logdir of an earlier "
            "`train` or `import`."
        )
    source = run.snapshot(read_step("init_step", settings.init_step), "--init_step")
    return {name: source[name] for name in ("env_steps", "weights")}


def take_over(source: State, settings: TrainSettings, agent: "Agent") -> None:
    """A layer is taken whole or not at all: a bias is of no use without its kernel."""
    fresh, saved = agent.get_weights(), source["weights"]
    new, old = _layer_shapes(fresh), _layer_shapes(saved)
    ignored = set[str]()
    for pattern in settings.init_ignore:
        if not (names := fnmatch.filter(saved, pattern) or fnmatch.filter(saved, f"{pattern}/*")):
            raise UserError(
                f"--init_ignore={pattern} matches no weight of that run; give a pattern such as "
                f"{next(iter(old))}/*"
            )
        ignored |= set(map(_layer, names))
    shared = [layer for layer in new if layer in old and layer not in ignored]
    taken = [layer for layer in shared if new[layer] == old[layer]]
    if not taken:
        raise UserError(
            f"no layer of --init_from={settings.init_from} fits this agent; give that run's "
            "algorithm and sizes of networks."
        )
    agent.set_weights(fresh | {name: saved[name] for name in fresh if _layer(name) in taken})
    if any(_layer(name) in taken for name in agent.wrapper.moments):
        agent.wrapper.inherited_steps = max(source["env_steps"], 1)

    say(f"Starting from step {source['env_steps']:,} of {settings.init_from}")
    _report(f"Taken over, {len(taken)} of {len(new)} layers", taken)
    misfits = (
        f"{layer} (was {_largest(old[layer])}, is {_largest(new[layer])})"
        for layer in shared
        if layer not in taken
    )
    _report("Did not fit, and start afresh", misfits)
    _report("Not in that run, and start afresh", (layer for layer in new if layer not in old))
    _report("Left behind, as this agent lacks them", (layer for layer in old if layer not in new))
    _report("Left behind for --init_ignore", (x for x in old if x in ignored and x in new))


def _layer(variable: str) -> str:
    return variable.rpartition("/")[0]


def _layer_shapes(weights: State) -> dict[str, dict[str, tuple[int, ...]]]:
    layers: dict[str, dict[str, tuple[int, ...]]] = collections.defaultdict(dict)
    for name, array in weights.items():
        layers[_layer(name)][name] = array.shape
    return dict(layers)


def _largest(shapes: dict[str, tuple[int, ...]]) -> list[int]:
    return max(map(list, shapes.values()), key=math.prod)


def _report(title: str, layers: Iterable[str]) -> None:
    if text := ", ".join(layers):
        say(textwrap.fill(f"{title}: {text}", 100, subsequent_indent="  "))
