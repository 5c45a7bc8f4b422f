"""The `sweep` command: seeds times settings, as a folder of ordinary runs."""

import contextlib
import fcntl
import functools
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from tf_curiosity.algorithms import find_algorithm
from tf_curiosity.commands.agents import read_settings
from tf_curiosity.commands.resume import resume
from tf_curiosity.commands.train import train
from tf_curiosity.commands.trials import Trial, combinations, match_trials
from tf_curiosity.config import flagfiles
from tf_curiosity.config.commands import ResumeSettings
from tf_curiosity.config.flags import Assignment, Flags
from tf_curiosity.config.settings import fields_by_flag, json_object
from tf_curiosity.config.studies import SweepSettings
from tf_curiosity.config.training import TrainSettings
from tf_curiosity.errors import RunError, UserError
from tf_curiosity.process import objects
from tf_curiosity.process.machine import keep_onednn, start_tensorflow
from tf_curiosity.process.objects import PYTHON
from tf_curiosity.runs.files import check_writable
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.progress import Progress, say, warn
from tf_curiosity.runs.signals import deferred_signals
from tf_curiosity.studies.grid import LOCK, OUTPUT, Axis, parse_axis
from tf_curiosity.studies.local_jobs import Job, run_jobs
from tf_curiosity.studies.submitted_jobs import Submitter, check_cluster, queued_runs

_TAIL = 2**16  # bytes


def sweep(algorithm: str, assignments: Sequence[Assignment], axes: Sequence[Axis] = ()) -> Path:
    """`assignments` has the sweep's flags among its runs'. `axes` are varied beside any --vary."""
    aliases = find_algorithm(algorithm).settings_class.aliases
    named = [each._replace(name=aliases.get(each.name, each.name)) for each in assignments]
    own = dict(fields_by_flag(SweepSettings))
    options = Flags(SweepSettings).parse(each for each in named if each.name in own)
    axes = [*axes, *(parse_axis(str(each.value)) for each in named if each.name == "vary")]
    shared, seeds = [each for each in named if each.name not in own], options.seed_list()
    wanted = combinations(algorithm, shared, axes, len(seeds))
    if options.submit:
        check_cluster(options.submit)
    names = {name for settings in wanted.values() for name in settings.named_code()}
    lent = objects.pickled(names)
    if options.submit and (own_code := [k for k in names if k.startswith((PYTHON, "__main__:"))]):
        raise UserError(
            f"--submit's jobs cannot reach {min(own_code)}; put it in a module, and give its name."
        )

    with _locked(study := Path(options.logdir).expanduser()):
        trials = match_trials(study, algorithm, wanted, seeds)
        unfinished = [trial for trial in trials if not trial.is_done()]
        queued = queued_runs(study) if unfinished else set()
        due = [trial for trial in unfinished if trial.run.path.name not in queued]
        counts = {
            "done": len(trials) - len(unfinished),
            "queued or running": len(unfinished) - len(due),
            "to resume": sum(trial.run.exists() for trial in due),
            "to start": sum(not trial.run.exists() for trial in due),
        }
        plan = ", ".join(f"{count} {state}" for state, count in counts.items() if count)
        say(f"Runs of {algorithm} in {study}: {plan}")
        if due and options.submit:
            _submit(study, algorithm, due, options)
        elif due and not _train_here(algorithm, due, lent, options.jobs or 1):
            return study
    if len(due) == len(unfinished) and not (due and options.submit):
        say(f"Finished. For a table: {shlex.join(['tf-curiosity', 'compare', str(study)])}")
    return study


@contextlib.contextmanager
def _locked(study: Path) -> Iterator[None]:
    if RunFolder(study).exists():
        raise UserError(f"--logdir={study} is a run, not a study; choose another folder.")
    check_writable("--logdir", study / LOCK)
    study.mkdir(parents=True, exist_ok=True)
    with (study / LOCK).open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another sweep is at work in {study}; stop it or wait.") from None
        yield


def _train_here(algorithm: str, trials: list[Trial], lent: bytes, places: int) -> bool:
    """Whether it came to its end, and was not stopped."""
    jobs = [
        Job(
            functools.partial(_work, algorithm, trial.settings, lent),
            trial.settings.env,
            _output(trial),
        )
        for trial in trials
    ]
    totals = [trial.settings.total_steps for trial in trials]
    steps = [min(trial.saved_steps(), all_ - 1) for trial, all_ in zip(trials, totals, strict=True)]
    shown, ended = sum(steps), dict[int, str]()
    if len(jobs) > places and max(totals) >= TrainSettings.num_timesteps:
        warn("runs of this length never make room for the next; give --num_timesteps.")
    say(f"Training {min(places, len(jobs))} at a time. Each one's output is in its {OUTPUT} file.")
    with deferred_signals() as should_stop:
        with (
            Progress("Sweep", shown, sum(totals)) as progress,
            contextlib.closing(run_jobs(jobs, places, should_stop)) as reports,
        ):
            for running, ended in reports:
                for index in running:
                    steps[index] = min(_logged_steps(trials[index].run), totals[index] - 1)
                now = sum(totals[i] if i in ended else each for i, each in enumerate(steps))
                if now > shown:
                    failed = sum(map(bool, ended.values()))
                    note = f"{len(ended) - failed} of {len(jobs)} runs done"
                    progress.show(shown := now, f"{note}, {failed} failed" if failed else note)
        for line in dict.fromkeys(line for job in jobs for line in _warnings(job.output)):
            warn(line)
        failures = [
            f"{trials[index].run.path} failed: {cause} (See {jobs[index].output})"
            for index, cause in sorted(ended.items())
            if cause
        ]
        for line in failures if should_stop() else failures[:-1]:
            warn(line)
        if should_stop():
            say("Stopped, with every run saved. To go on, give the same sweep again.")
            return False
    if failures:
        raise RunError(f"{len(failures)} of {len(jobs)} runs did not finish. {failures[-1]}")
    return True


def _work(algorithm: str, settings: TrainSettings, lent: bytes, place: int) -> None:
    """One run, in its own process."""
    objects.adopt(lent)
    run = RunFolder(Path(settings.logdir))
    if run.exists():
        keep_onednn(run.onednn())
    if place and settings.num_ranks <= 1:  # Jobs take the machine's GPUs in turn.
        start_tensorflow(settings.device, settings.deterministic, place)
    if run.exists():
        _update(run, settings)
        resume(run.path, ResumeSettings())
    else:
        train(algorithm, settings)


def _update(run: RunFolder, settings: TrainSettings) -> None:
    """With a new length, or other flags that are free to change."""
    with run.lock():
        if settings != read_settings(run):
            run.write_flags(flagfiles.dumps(settings))


def _submit(study: Path, algorithm: str, trials: list[Trial], options: SweepSettings) -> None:
    parameters = json_object("submit_options", options.submit_options)
    submitter = Submitter(study, str(options.submit), parameters, options.jobs)
    with deferred_signals(quiet=True):  # No job may be left out of the record.
        for trial in trials:
            if trial.run.exists():
                _update(trial.run, trial.settings)
            else:
                with trial.run.create(algorithm, flagfiles.dumps(trial.settings)):
                    pass
            if error := re.search(r"^error: (.*)\n\Z", _tail(_output(trial)), re.MULTILINE):
                warn(f"{trial.run.path} is tried again, after: {error[1]}")
        for name, job in submitter.submit([trial.run.path for trial in trials]).items():
            say(f"Job {job}: {name}")
    say("Submitted. Give the same sweep again to see what is done, and to submit what has stopped.")


def _output(trial: Trial) -> Path:
    return Path(f"{trial.run.path}{OUTPUT}")


def _warnings(output: Path) -> Iterator[str]:
    """A varied flag that has no effect, say, must not go unseen."""
    with contextlib.suppress(OSError), output.open(errors="replace") as lines:
        yield from (found[1] for line in lines if (found := re.match("warning: (.*)", line)))


def _logged_steps(run: RunFolder) -> int:
    return int(["0", *re.findall(r"\n(\d+),", _tail(run.progress))][-1])


def _tail(path: Path) -> str:
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL, 0))
        return file.read().decode(errors="replace")
    return ""
