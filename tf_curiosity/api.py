"""The commands as Python functions. Their keywords are the flags, with the same checks.

Bad input raises `UserError`, and a run that cannot go on raises `RunError`.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from tf_curiosity.algorithms import find_algorithm
from tf_curiosity.commands import compare as compare_command
from tf_curiosity.commands import evaluate as evaluate_command
from tf_curiosity.commands import export as export_command
from tf_curiosity.commands import import_weights as import_command
from tf_curiosity.commands import playable
from tf_curiosity.commands import plot as plot_command
from tf_curiosity.commands import resume as resume_command
from tf_curiosity.commands import sweep as sweep_command
from tf_curiosity.commands import train as train_command
from tf_curiosity.commands.objects import given_again, weights_kept
from tf_curiosity.config.commands import (
    EvaluateSettings,
    ExportSettings,
    ResumeSettings,
)
from tf_curiosity.config.flags import Flags, from_keywords
from tf_curiosity.config.objects import joined, name_objects, name_values
from tf_curiosity.config.studies import CompareSettings, PlotSettings
from tf_curiosity.envs.as_gymnasium import as_gymnasium
from tf_curiosity.envs.wrappers import Env
from tf_curiosity.errors import UserError
from tf_curiosity.process.objects import lending
from tf_curiosity.runs.flags import expand
from tf_curiosity.runs.progress import quietly
from tf_curiosity.runs.run import Run
from tf_curiosity.serving.evaluation import Evaluation
from tf_curiosity.studies.comparison import Comparison
from tf_curiosity.training.callback import Function as Callback

if TYPE_CHECKING:
    from tf_curiosity.serving.policy import Policy

PathLike = str | os.PathLike[str]
Step = int | str | None


def train(
    algorithm: str,
    *,
    config: PathLike | None = None,
    callback: Callback | None = None,
    quiet: bool = False,
    **flags: object,
) -> Run:
    """Train an agent in a new run folder, and return that folder.

    `algorithm` is a name such as "rnd". `config` is a preset's name or a flagfile, and `flags`
    override it: they are those of `tf-curiosity train ALGORITHM --help`, with `logdir` as the
    folder. `env` may also be a Gymnasium environment or a function that makes one, `bonus` a class,
    a partial or an instance, `encoder` a function, and `env_wrapper` a list of such.

    `callback` gets a dict of scalars after each iteration; if it returns False, the run saves and
    stops. With `quiet`, nothing is printed. After Ctrl-C or SIGTERM the run saves, and then the
    signal has its usual effect.
    """
    parser, (flags, lent) = Flags(find_algorithm(algorithm).settings_class), name_objects(flags)
    with lending(lent), quietly(quiet):
        settings = parser.parse(expand(parser.keywords({"config": config, **flags})))
        return Run.of(train_command.train(algorithm, settings, callback=callback), lent)


def resume(
    run: PathLike,
    *,
    num_timesteps: float | None = None,
    n_epochs: int | None = None,
    device: str | None = None,
    num_ranks: int | None = None,
    cluster: str | None = None,
    callback: Callback | None = None,
    quiet: bool = False,
    **objects: object,
) -> Run:
    """Continue the run in the folder `run` from its last checkpoint, and return that folder.

    `num_timesteps` is a new total of agent steps, or for garage's algorithms `n_epochs` one of
    epochs. `device` is "auto", "cpu" or "gpu", and `num_ranks` the processes to train in. What is
    not given stays as it was. With `cluster="slurm"` the tasks of an `srun` train together.
    `callback` and `quiet` are as for `train`. `objects` are the `env`, `bonus`, `encoder` and
    `env_wrapper` that `train` was given, where those were no names.
    """
    totals: dict[str, object] = {"num_timesteps": num_timesteps, "n_epochs": n_epochs}
    settings = Flags(ResumeSettings).parse(
        from_keywords(totals | {"device": device, "num_ranks": num_ranks, "cluster": cluster})
    )
    with lending(lent := given_again(run, objects)), quietly(quiet):
        return Run.of(resume_command.resume(Path(run), settings, callback=callback), lent)


def export(
    run: PathLike, output: PathLike, *, step: Step = None, quiet: bool = False, **objects: object
) -> Path:
    """Write the agent of the folder `run` as a SavedModel in `output`, and return that folder.

    `output` must be new or empty. `step` is the agent step of a snapshot or checkpoint, or "best";
    without it, the newest is taken. `quiet` and `objects` are as for `resume`.
    """
    settings = Flags(ExportSettings).parse(from_keywords({"output": output, "step": step}))
    with lending(lent := given_again(run, objects)), weights_kept(lent), quietly(quiet):
        return export_command.export(Path(run), settings)


def evaluate(
    source: PathLike | Iterable[PathLike],
    *,
    episodes: int = EvaluateSettings.episodes,
    seed: int = EvaluateSettings.seed,
    greedy: bool = EvaluateSettings.greedy,
    video: PathLike | None = None,
    step: Step = None,
    agent: int | None = None,
    num_envs: int = EvaluateSettings.num_envs,
    quiet: bool = False,
    **task: object,
) -> Evaluation:
    """Play the agent of a run folder or an export, or of several, and return each episode's score.

    It plays `episodes` episodes, `num_envs` at a time, whose environment and actions follow from
    `seed`. With `greedy` it takes the most likely action instead of sampling. `video` is an .mp4,
    .webm or .gif file to record to. `step` picks a run's snapshot, checkpoint or "best" in place of
    the newest, and `agent` one of its several agents. In `task`, `env`, `env_kwargs` and
    `env_wrapper` replace those of training, and `encoder` is as for `resume`.
    """
    flags = {"episodes": episodes, "seed": seed, "greedy": greedy, "video": video, "step": step}
    settings, lent = _to_play({**flags, "agent": agent, "num_envs": num_envs}, task)
    several = [source] if isinstance(source, str | os.PathLike) else source
    sources = {os.fspath(each): given_again(each, {}) | lent for each in several}
    with quietly(quiet):
        return evaluate_command.evaluate(sources, settings)


def make_env(source: PathLike, *, render_mode: str | None = None, **task: object) -> Env:
    """Give the Gymnasium environment that the agent of a run folder or an export expects.

    It has the run's wrappers, time limit and preprocessing, and the task's own actions and rewards.
    `render_mode` may be "rgb_array". `task` is as for `evaluate`.
    """
    if render_mode not in (None, "rgb_array"):
        raise UserError(f"render_mode={render_mode!r} is not served; give 'rgb_array'.")
    settings, lent = _to_play({}, task)
    with lending(lent := given_again(source, {}) | lent):
        environment = playable.open_playable(Path(source), settings).environment
        return as_gymnasium(environment, render_mode, lent)


def load_policy(
    source: PathLike,
    *,
    greedy: bool = False,
    seed: int = 0,
    step: Step = None,
    agent: int | None = None,
    **task: object,
) -> "Policy":
    """Give the agent of `source`, a run folder or an export, as a function of one observation.

    It samples its actions by `seed`, or with `greedy` takes the most likely. The other arguments
    are as for `evaluate`.
    """
    settings, lent = _to_play({"greedy": greedy, "seed": seed, "step": step, "agent": agent}, task)
    with lending(given_again(source, {}) | lent):
        return playable.load_policy(Path(source), settings)


def _to_play(
    flags: Mapping[str, object], task: Mapping[str, object]
) -> tuple[EvaluateSettings, dict[str, object]]:
    named, lent = name_objects(task)
    of_play = {k: x for k, x in named.items() if k not in ("bonus", "bonus_kwargs", "encoder")}
    return Flags(EvaluateSettings).parse(from_keywords({**flags, **of_play})), lent


def import_weights(
    algorithm: str, weights: PathLike, *, config: PathLike | None = None, **flags: object
) -> Path:
    """Make a new run folder from an original's model, and return that folder.

    `weights` is the model's file, checkpoint or folder. The other arguments are those of `train`,
    and `flags` may also have the `statistics` and `ignore` of `tf-curiosity import`.
    """
    parser = Flags(find_algorithm(algorithm).settings_class)
    assignments = parser.keywords({"weights": weights, "config": config, **flags})
    return import_command.import_weights(algorithm, assignments)


def plot(
    sources: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    x: str | None = None,
    y: str | None = None,
    title: str | None = None,
    smooth: int | None = None,
    band: str | None = None,
    each: bool = False,
) -> Path:
    """Draw learning curves in `output`, a .png, .jpg, .svg or .pdf file, and return that file.

    `sources` are studies, run folders and logs, each perhaps given as "LABEL=PATH". `x` and `y`
    name columns in place of each log's steps and return. `title` is the text above the plot.
    `smooth` is the count of values that each point averages. `band` is "range", "interval" or
    "none". With `each`, every run has its own line.
    """
    flags = {"output": output, "x": x, "y": y, "title": title, "smooth": smooth, "band": band}
    settings = Flags(PlotSettings).parse(from_keywords({**flags, "each": each}))
    return plot_command.plot(_paths(sources), settings)


def sweep(
    algorithm: str,
    *,
    logdir: PathLike,
    seeds: Iterable[int] | str | None = None,
    vary: Mapping[str, Iterable[object]] | None = None,
    jobs: int | None = None,
    submit: str | None = None,
    submit_options: Mapping[str, object] | None = None,
    config: PathLike | None = None,
    quiet: bool = False,
    **flags: object,
) -> Path:
    """Train each of `seeds` with each combination of `vary`'s values, and return the study.

    `vary` maps flags to their values, as in `{"lr": [1e-3, 1e-4]}`. `config`, `quiet` and `flags`
    are those of `train`. `jobs` runs train at a time, each in its own process and its own
    folder in `logdir`. Called again, it skips what is done and resumes the rest. If runs fail, it
    raises `RunError` once the others have ended. With `submit="slurm"` it queues the runs with
    submitit's parameters `submit_options`, and does not wait for them.
    """
    parser = Flags(find_algorithm(algorithm).settings_class)
    axes, (flags, lent) = [], name_objects(flags)
    if not isinstance(vary or {}, Mapping):
        raise UserError("vary is no mapping; write it like vary={'lr': [1e-3, 1e-4]}.")
    for name, values in (vary or {}).items():
        several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
        if not (several and (values := list(values))):
            raise UserError(f"vary[{name!r}] is no list of values; give at least one, in a list.")
        values, varied = name_values(name, values)
        lent = joined(lent, varied)
        # Where None has no meaning of its own, it leaves the flag empty.
        axes.append([(parser.keywords({name: x}) or from_keywords({name: ""}))[0] for x in values])
    if isinstance(seeds, Iterable) and not isinstance(seeds, str):
        seeds = ",".join(map(str, seeds))
    own = {"logdir": logdir, "seeds": seeds, "jobs": jobs, "submit": submit}
    keywords = {**own, "submit_options": submit_options, "config": config, **flags}
    with lending(lent), quietly(quiet):
        return sweep_command.sweep(algorithm, parser.keywords(keywords), axes)


def compare(
    sources: PathLike | Iterable[PathLike], output: PathLike | None = None, **flags: object
) -> Comparison:
    """Group runs by the flags that differ, and return each group's statistics.

    `sources` are studies, run folders and logs, each perhaps given as "LABEL=PATH". `output` is a
    .md, .csv or .tex file for the table, or a picture for curves. `flags` are those of
    `tf-curiosity compare --help`, such as `y`, `target` and `baseline`. Printing the result
    shows its table.
    """
    settings = Flags(CompareSettings).parse(from_keywords({"output": output, **flags}))
    return compare_command.compare(_paths(sources), settings)


def _paths(sources: PathLike | Iterable[PathLike]) -> list[str]:
    several = [sources] if isinstance(sources, str | os.PathLike) else sources
    return [os.fspath(source) for source in several]
