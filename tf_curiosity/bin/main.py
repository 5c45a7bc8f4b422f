"""The `tf-curiosity` program."""

import contextlib
import dataclasses
import json
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tf_curiosity.algorithms import ALGORITHMS, find_algorithm
from tf_curiosity.algorithms.action_balance.grid_settings import GridSettings
from tf_curiosity.commands.compare import compare
from tf_curiosity.commands.demo import demo
from tf_curiosity.commands.evaluate import evaluate
from tf_curiosity.commands.export import export
from tf_curiosity.commands.gridworld import gridworld
from tf_curiosity.commands.import_weights import import_weights
from tf_curiosity.commands.plot import plot
from tf_curiosity.commands.resume import resume
from tf_curiosity.commands.saliency import draw_saliency
from tf_curiosity.commands.sweep import sweep
from tf_curiosity.commands.train import train
from tf_curiosity.config import flagfiles
from tf_curiosity.config.commands import (
    DemoSettings,
    EvaluateSettings,
    ExportSettings,
    ImportSettings,
    ResumeSettings,
    SaliencySettings,
)
from tf_curiosity.config.flags import Flags, S
from tf_curiosity.config.settings import Settings, setting
from tf_curiosity.config.studies import CompareSettings, PlotSettings, SweepSettings
from tf_curiosity.errors import RunError, UserError
from tf_curiosity.process.stop_signals import handle
from tf_curiosity.runs.flags import expand
from tf_curiosity.serving.evaluation import Evaluation
from tf_curiosity.serving.shipped import agent_names
from tf_curiosity.version import __version__

_HELP = {"--help", "-h", "--helpfull", "--helpshort"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class _EvaluateFlags(EvaluateSettings):
    json: bool = setting(False, "Print the result as one JSON object, and nothing else.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class _CompareFlags(CompareSettings):
    json: bool = setting(False, "Print the result as one JSON object, and nothing else.")


class Command(NamedTuple):
    usage: str
    settings_class: type[Settings] | None  # `train` has each algorithm's.


COMMANDS = {
    "demo": Command("[--seed=S] [--logdir=DIR]", DemoSettings),
    "train": Command("ALGO [--config=PRESET_OR_FILE] [--flag=value ...]", None),
    "resume": Command(
        "RUN [--num_timesteps=N | --n_epochs=N] [--num_ranks=N] [--flag=value ...]", ResumeSettings
    ),
    "export": Command("RUN --output=DIR [--step=N|best]", ExportSettings),
    "evaluate": Command(
        "RUN_OR_SAVEDMODEL... [--episodes=N] [--seed=S] [--greedy] [--video=FILE] [--json]",
        _EvaluateFlags,
    ),
    "import": Command(
        "ALGO --weights=PATH --logdir=RUN [--env=ID] [--flag=value ...]", ImportSettings
    ),
    "plot": Command(
        "[LABEL=]RUN_OR_CSV... --output=FILE [--y=COLUMN] [--smooth=N] [--band=interval]",
        PlotSettings,
    ),
    "sweep": Command(
        "ALGO --seeds=0,1,2 [--vary=FLAG=A,B ...] --logdir=STUDY [--jobs=N] [--flag=value]",
        SweepSettings,
    ),
    "compare": Command(
        "[LABEL=]STUDY_OR_RUN... [--y=COLUMN] [--target=RETURN] [--output=FILE] [--json]",
        _CompareFlags,
    ),
    "saliency": Command("RUN --output=FILE [--length=N] [--seed=S]", SaliencySettings),
    "gridworld": Command("[--config=PRESET_OR_FILE] [--flag=value ...]", GridSettings),
}


class _HelpShown(Exception):  # noqa: N818
    pass


class _Terminated(BaseException):
    """SIGTERM. SystemExit could be taken for an environment's own."""


def _terminate(number: int, frame: object) -> None:
    raise _Terminated


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status."""
    before = handle(signal.SIGTERM, _terminate)
    try:
        _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except _HelpShown:
        pass
    except UserError as error:
        return _fail(str(error), status=2)
    except RunError as error:
        return _fail(str(error), status=1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}; mend that and try again.", status=1)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except _Terminated:
        return 128 + signal.SIGTERM
    finally:
        signal.signal(signal.SIGTERM, before)
    return 0


def _dispatch(arguments: list[str]) -> None:
    match arguments:
        case ["--version"]:
            print(f"tf-curiosity {__version__}")
        case ["demo", *rest]:
            stray, settings = _parse_many("demo", DemoSettings, rest)
            _refuse_stray(stray)
            demo(settings)
        case ["train", algorithm, *rest] if not algorithm.startswith("-"):
            name = algorithm.lower()
            train(name, _configure("train", find_algorithm(name).settings_class, rest, name))
        case ["resume", *rest]:
            resume(*_parse("resume", ResumeSettings, rest))
        case ["export", *rest]:
            export(*_parse("export", ExportSettings, rest))
        case ["evaluate", *rest]:
            _evaluate(*_parse_many("evaluate", _EvaluateFlags, rest))
        case ["import", algorithm, *rest] if not algorithm.startswith("-"):
            _import(algorithm.lower(), rest)
        case ["plot", *rest]:
            plot(*_parse_many("plot", PlotSettings, rest))
        case ["sweep", algorithm, *rest] if not algorithm.startswith("-"):
            _sweep(algorithm.lower(), rest)
        case ["sweep", *rest] if _HELP.intersection(rest):
            _sweep("ALGO", rest)
        case ["compare", *rest]:
            _compare(*_parse_many("compare", _CompareFlags, rest))
        case ["saliency", *rest]:
            draw_saliency(*_parse("saliency", SaliencySettings, rest))
        case ["gridworld", *rest]:
            gridworld(_configure("gridworld", GridSettings, _join_goals(rest)))
        case _ if _HELP.intersection(arguments) or arguments == ["help"]:
            print(_overview())
        case ["train" | "import" | "sweep" as command, *_]:
            raise UserError(
                f"`{command}` needs an algorithm first; choose from: {', '.join(ALGORITHMS)}."
            )
        case _:
            problem = f"there is no command {arguments[0]!r}" if arguments else "give a command"
            raise UserError(f"{problem}; choose from: {', '.join(COMMANDS)}, or see --help.")


def _configure(
    command: str, settings_class: type[S], arguments: list[str], algorithm: str = ""
) -> S:
    """The flags of a command that takes presets."""
    flags = Flags(settings_class)
    if _HELP.intersection(arguments):
        prefix = f"{algorithm or command}_"
        presets = [name for name in flagfiles.preset_names() if name.startswith(prefix)]
        usage = _usage(command).replace("ALGO", algorithm)
        print(f"Usage: {usage}\n\nPresets: {', '.join(presets)}\n{flags.help()}")
        raise _HelpShown
    positional, assignments = flags.split(arguments)
    settings = flags.parse(expand(assignments))
    _refuse_stray(positional)
    return settings


def _refuse_stray(positional: list[str]) -> None:
    if positional:
        raise UserError(f"{positional[0]!r} is not a flag; write --name=value or --config=PRESET.")


def _import(algorithm: str, arguments: list[str]) -> None:
    flags = Flags(find_algorithm(algorithm).settings_class)
    if _HELP.intersection(arguments):
        others = f"It also takes the flags of: tf-curiosity train {algorithm} --help"
        print(f"Usage: {_usage('import')}\n{Flags(ImportSettings).help()}\n\n{others}")
        raise _HelpShown
    positional, assignments = flags.split(arguments)
    _refuse_stray(positional)
    import_weights(algorithm, assignments)


def _sweep(algorithm: str, arguments: list[str]) -> None:
    if _HELP.intersection(arguments):
        others = f"It also takes the flags of: tf-curiosity train {algorithm} --help"
        print(f"Usage: {_usage('sweep')}\n{Flags(SweepSettings).help()}\n\n{others}")
        raise _HelpShown
    positional, assignments = Flags(find_algorithm(algorithm).settings_class).split(arguments)
    _refuse_stray(positional)
    sweep(algorithm, assignments)


def _compare(sources: list[str], settings: _CompareFlags) -> None:
    result = compare(sources, settings)
    print(json.dumps(result.as_dict()) if settings.json else result.markdown().rstrip())
    if settings.output and not settings.json:
        print(f"Written: {settings.output}")


def _join_goals(arguments: list[str]) -> list[str]:
    """The original takes `--ends 0 3`."""
    joined: list[str] = []
    for argument in arguments:
        if argument.isdigit() and joined[-2:-1] == ["--ends"]:
            joined[-1] += f" {argument}"
        else:
            joined.append(argument)
    return joined


def _evaluate(sources: list[str], settings: _EvaluateFlags) -> None:
    is_watched = sys.stderr.isatty() or not settings.json
    with contextlib.redirect_stdout(sys.stderr):  # An environment may print.
        result = evaluate({source: {} for source in sources}, settings, is_watched)
    if settings.json:
        print(json.dumps(_as_json(result)))
        return
    for source, run in result.runs.items():
        prefix = f"{source}: " if len(result.runs) > 1 else ""
        for agent, each in run.agents.items():
            _print_episodes(each, f"{prefix}Agent {agent}: ")
        if not run.agents:
            _print_episodes(run, prefix)
    if settings.video:
        print(f"Video: {settings.video}")


def _as_json(result: Evaluation) -> dict[str, object]:
    names = "mean_return", "std_return", "returns", "lengths"
    agents = [{"agent": agent} | _as_json(each) for agent, each in result.agents.items()]
    runs = [{"source": k} | _as_json(x) for k, x in result.runs.items() if len(result.runs) > 1]
    parts = {name: each for name, each in (("agents", agents), ("runs", runs)) if each}
    return {name: getattr(result, name) for name in names} | parts


def _print_episodes(result: Evaluation, prefix: str = "") -> None:
    for number, (score, length) in enumerate(zip(result.returns, result.lengths, strict=True), 1):
        print(f"{prefix}Episode {number}: return {score:g} in {length:,} steps")
    print(
        f"{prefix}Mean return {result.mean_return:.2f}, standard deviation {result.std_return:.2f}"
    )


def _parse(command: str, settings_class: type[S], arguments: list[str]) -> tuple[Path, S]:
    """The one folder and the flags of a command."""
    positional, settings = _parse_many(command, settings_class, arguments)
    if len(positional) != 1:
        raise UserError(f"`{command}` takes one folder, not {len(positional)}: {_usage(command)}")
    return Path(positional[0]), settings


def _parse_many(command: str, settings_class: type[S], arguments: list[str]) -> tuple[list[str], S]:
    flags = Flags(settings_class)
    if _HELP.intersection(arguments):
        print(f"Usage: {_usage(command)}\n{flags.help()}")
        raise _HelpShown
    positional, assignments = flags.split(arguments)
    return positional, flags.parse(assignments)


def _usage(command: str) -> str:
    return f"tf-curiosity {command} {COMMANDS[command].usage}"


def _overview() -> str:
    usages = "".join(f"  {_usage(command)}\n" for command in COMMANDS)
    algorithms = "".join(f"  {name}: {each.summary}\n" for name, each in ALGORITHMS.items())
    hint = "Add --help to a command for its flags, as in: tf-curiosity train rnd --help"
    agents = f"Trained agents for `evaluate`: {', '.join(agent_names())}\n"
    return f"Usage:\n{usages}\nAlgorithms:\n{algorithms}\n{agents}\n{hint}"


def _fail(message: str, status: int) -> int:
    # A user's text may hold line ends or terminal codes.
    line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in message)
    print(f"error: {line}", file=sys.stderr)
    return status
