"""Trains a script's algorithm in an ordinary run folder."""

import os
import random
from pathlib import Path

from tf_curiosity.algorithms.garage.settings import GarageSettings
from tf_curiosity.commands.agents import read_settings
from tf_curiosity.commands.export import export
from tf_curiosity.commands.resume import resume
from tf_curiosity.commands.train import train
from tf_curiosity.config.commands import ExportSettings, ResumeSettings
from tf_curiosity.config.flags import Flags, from_keywords
from tf_curiosity.config.training import MAX_SEED
from tf_curiosity.errors import UserError
from tf_curiosity.garage.algo import Algo
from tf_curiosity.garage.parts import GymEnv, flags_of, require
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.migrations import flags_left_to_run


class Trainer:
    """The script's own networks are trained, and hold the weights of whatever was loaded last."""

    def __init__(self, logdir: str | os.PathLike[str] | None = None, **flags: object) -> None:
        """Without a `seed` among the flags, it draws one that follows `set_seed`."""
        self._logdir = logdir
        self._flags, self._drawn_seed = flags, random.randint(0, MAX_SEED)
        self._experiment: tuple[Algo, GymEnv] | None = None

    def setup(self, algo: Algo, env: GymEnv) -> None:
        if not isinstance(algo, Algo):
            raise UserError(f"algo is of the class {type(algo).__name__}; give a DDPG or the like.")
        require("env", env, GymEnv)
        self._experiment = algo, env
        self._settings()  # A mistake shows here, and not at `train`.

    def train(self, n_epochs: int, batch_size: int) -> Path:
        """Gives the run folder."""
        algo, _ = self._parts()
        if self._logdir is not None and RunFolder(Path(self._logdir).expanduser()).exists():
            raise UserError(
                f"{self._logdir} already holds a run; choose a new folder, or call resume()."
            )
        settings = self._settings(logdir=self._logdir, n_epochs=n_epochs, batch_size=batch_size)
        self._logdir = train(algo._name, settings, algo._build_agent)
        return self._logdir

    def resume(self, n_epochs: int | None = None) -> Path:
        """Go on to the run's end, or to a new total of epochs."""
        options = Flags(ResumeSettings).parse(from_keywords({"n_epochs": n_epochs}))
        return resume(self._run().path, options, self._parts()[0]._build_agent)

    def export(self, output: str | os.PathLike[str], *, step: int | None = None) -> Path:
        options = Flags(ExportSettings).parse(from_keywords({"output": output, "step": step}))
        return export(self._run().path, options, self._parts()[0]._build_agent)

    def _parts(self) -> tuple[Algo, GymEnv]:
        if self._experiment is None:
            raise UserError("the trainer has no algorithm; first call its setup(algo, env).")
        return self._experiment

    def _settings(self, **flags: object) -> GarageSettings:
        algo, env = self._parts()
        return algo._settings({"seed": self._drawn_seed} | flags_of(env) | self._flags | flags)

    def _run(self) -> RunFolder:
        if self._logdir is None:
            raise UserError("the trainer has no run; give its folder as Trainer(logdir).")
        run, name = RunFolder(Path(self._logdir).expanduser()), self._parts()[0]._name
        if run.algorithm() != name:
            raise UserError(f"{run.path} is a run of {run.algorithm()}; set that up, not {name}.")
        trained, script = read_settings(run), self._settings()
        stored = trained.fixed_values()
        left_to_run = flags_left_to_run(run.first_format_version(), name, trained, script)
        for flag, value in script.fixed_values().items():
            if flag not in left_to_run and value != stored[flag]:
                raise UserError(
                    f"the script has {flag}={value!r}, but {run.path} was trained with "
                    f"{stored[flag]!r}; put that back."
                )
        return run
