"""Handing runs to a cluster through submitit, and knowing which of them it still has.

A job is only the command line `resume RUN`, which is right however often the cluster starts it.
"""

import contextlib
import importlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import psutil

from tf_curiosity.errors import RunError, UserError
from tf_curiosity.runs.files import write_text
from tf_curiosity.studies.grid import OUTPUT

_FOLDER, _RECORD = ".submitted", "jobs.json"
_DEFAULTS = {"name": "tf-curiosity", "timeout_min": 24 * 60}  # submitit's own is five minutes.
_COMMON = "name", "timeout_min", "mem_gb", "cpus_per_task", "gpus_per_node"
_LOG_LEVEL = "SUBMITIT_LOG_LEVEL"
_SECONDS_TO_SAVE = 120
_SECONDS_TO_ANSWER = 60


def _import_submitit() -> ModuleType:
    """Unless told not to, it sets up logging anew, and so closes the program's own handlers."""
    with contextlib.ExitStack() as stack:
        if _LOG_LEVEL not in os.environ:
            os.environ[_LOG_LEVEL] = "NOCONFIG"
            stack.callback(os.environ.pop, _LOG_LEVEL)
        try:
            return importlib.import_module("submitit")
        except ImportError:
            message = "--submit needs submitit; run pip install 'tf-curiosity[slurm]'."
            raise UserError(message) from None


def check_cluster(cluster: str) -> None:
    _import_submitit()
    if cluster == "slurm" and not all(map(shutil.which, ("sbatch", "srun", "squeue"))):
        raise UserError(
            "--submit=slurm needs sbatch, srun and squeue; give it on the cluster's login node, "
            "or leave it out to train here."
        )


class Submitter:
    def __init__(
        self, study: Path, cluster: str, options: Mapping[str, Any], jobs: int | None
    ) -> None:
        self._folder, self._cluster = study.resolve() / _FOLDER, cluster
        self._executor = _import_submitit().AutoExecutor(self._folder, cluster=cluster)
        parameters: dict[str, Any] = _DEFAULTS | {
            name if name in _COMMON or name.startswith("slurm_") else f"slurm_{name}": value
            for name, value in options.items()
        }
        if jobs:
            parameters["slurm_array_parallelism"] = jobs
        # In place of submitit's own warning of the time limit, one on which a run saves.
        seconds = parameters.get("slurm_signal_delay_s", _SECONDS_TO_SAVE)
        further = "slurm_additional_parameters"
        try:
            parameters[further] = {"signal": f"TERM@{seconds}"} | parameters.get(further, {})
            self._executor.update_parameters(**parameters)
        except (AssertionError, NameError, TypeError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise UserError(f"--submit_options does not suit submitit; mend it: {cause}") from error

    def submit(self, runs: Sequence[Path]) -> dict[str, str]:
        """Gives each run's job id, by its folder's name."""
        from submitit.core.utils import FailedJobError, FailedSubmissionError

        try:
            with self._executor.batch():
                # Through `exec`, the run itself gets the cluster's signals and leaves no result.
                jobs = [self._executor.submit(os.execv, "/bin/sh", _command(run)) for run in runs]
        except (FailedJobError, FailedSubmissionError) as error:
            cause = " ".join(str(error).split())
            raise RunError(f"the jobs were refused ({cause}); mend --submit_options.") from error
        ids = {run.name: job.job_id for run, job in zip(runs, jobs, strict=True)}
        record = _read(self._folder) | {name: (self._cluster, id_) for name, id_ in ids.items()}
        write_text(self._folder / _RECORD, json.dumps(record, indent=2) + "\n")
        return ids


def _command(run: Path) -> list[str]:
    run = run.absolute()
    resume = [sys.executable, "-P", "-m", "tf_curiosity", "resume", str(run)]
    return ["sh", "-c", 'exec "$@" >>"$0" 2>&1', f"{run}{OUTPUT}", *resume]


def queued_runs(study: Path) -> set[str]:
    """The names of those whose jobs are waiting or running."""
    record = _read(folder := study.resolve() / _FOLDER)
    in_slurm = _slurms_jobs() if any(cluster == "slurm" for cluster, _ in record.values()) else ()
    return {
        name
        for name, (cluster, id_) in record.items()
        if (id_ in in_slurm if cluster == "slurm" else _runs_here(id_, folder))
    }


def _read(folder: Path) -> dict[str, tuple[str, str]]:
    try:
        record = json.loads((folder / _RECORD).read_bytes())
        return {name: (str(cluster), str(id_)) for name, (cluster, id_) in record.items()}
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError, AttributeError) as error:
        raise UserError(
            f"{folder / _RECORD} is damaged; delete it once none of the study's jobs is queued."
        ) from error


def _slurms_jobs() -> list[str]:
    """submitit would ask `sacct`, which knows nothing on a cluster without accounting."""
    if not shutil.which("squeue"):  # The study has been moved off its cluster.
        return []
    command = ["squeue", "--all", "--array", "--noheader", "--format=%i"]
    try:
        answer = subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=_SECONDS_TO_ANSWER
        )
    except subprocess.SubprocessError as error:
        raise RunError(
            "squeue does not say which runs are still queued, so none was started; try again."
        ) from error
    return answer.stdout.split()


def _runs_here(pid: str, folder: Path) -> bool:
    """The local executor's id is that of a process, which another may have taken since."""
    with contextlib.suppress(psutil.Error, ValueError):
        return str(folder) in psutil.Process(int(pid)).cmdline()
    return False
