"""Trains a script's algorithm in an ordinary run folder."""

import os
import random
from pathlib import Path
from typing import cast

from tf_curiosity import commands
from tf_curiosity.algorithms import find_algorithm
from tf_curiosity.config.commands import ExportSettings, ResumeSettings
from tf_curiosity.config.flags import Flags, from_keywords
from tf_curiosity.config.off_policy import OffPolicySettings
from tf_curiosity.config.training import MAX_SEED
from tf_curiosity.errors import UserError
from tf_curiosity.garage.algos import Algo
from tf_curiosity.garage.parts import GymEnv, flags_of
from tf_curiosity.runs.folder import RunFolder


class Trainer:
    """The script's own networks are trained, and hold the weights of whatever was loaded last."""

    def __init__(self, logdir: str | os.PathLike[str] | None = None, **flags: object) -> None:
        """Without a `seed` among the flags, it draws one that follows `set_seed`."""
        self._logdir = logdir
        self._flags = {"seed": random.randint(0, MAX_SEED)} | flags
        self._experiment: tuple[Algo, GymEnv] | None = None

    def setup(self, algo: Algo, env: GymEnv) -> None:
        self._experiment = algo, env

    def train(self, n_epochs: int, batch_size: int) -> Path:
        """Gives the run folder."""
        algo, env = self._parts()
        own = {"logdir": self._logdir, "n_epochs": n_epochs, "batch_size": batch_size}
        assignments = from_keywords(flags_of(env, algo) | self._flags | own)
        settings = Flags(find_algorithm(algo._name).settings_class).parse(assignments)
        self._logdir = commands.train(algo._name, settings, algo._build_agent)
        return self._logdir

    def resume(self, n_epochs: int | None = None) -> Path:
        """Go on with the run's stored settings, to its end or to a new total of epochs."""
        run, total = self._run(), None
        if n_epochs is not None:
            stored = cast(OffPolicySettings, commands.read_settings(run))
            total = n_epochs * stored.steps_per_epoch * stored.env_steps_per_cycle
        options = Flags(ResumeSettings).parse(from_keywords({"num_timesteps": total}))
        return commands.resume(run.path, options, self._parts()[0]._build_agent)

    def export(self, output: str | os.PathLike[str], *, step: int | None = None) -> Path:
        options = Flags(ExportSettings).parse(from_keywords({"output": output, "step": step}))
        return commands.export(self._run().path, options, self._parts()[0]._build_agent)

    def _parts(self) -> tuple[Algo, GymEnv]:
        if self._experiment is None:
            raise UserError("the trainer has no algorithm; first call its setup(algo, env).")
        return self._experiment

    def _run(self) -> RunFolder:
        if self._logdir is None:
            raise UserError("the trainer has no run; give its folder as Trainer(logdir).")
        run, name = RunFolder(Path(self._logdir).expanduser()), self._parts()[0]._name
        if run.algorithm() != name:
            raise UserError(f"{run.path} is a run of {run.algorithm()}; set that up, not {name}.")
        return run
