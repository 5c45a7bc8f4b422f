"""The settings that every algorithm has."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from tf_curiosity.config.cluster import CLUSTER_HELP, CLUSTERS, MAX_RANKS, RANKS_HELP
from tf_curiosity.config.settings import Settings, as_text, fields_by_flag, json_object, setting
from tf_curiosity.envs.emulator import is_atari, wants_pipeline
from tf_curiosity.envs.spec import GYMNASIUM, EnvironmentSpec
from tf_curiosity.errors import UserError
from tf_curiosity.spaces import Spaces

MAX_STEPS = 10**15
MAX_SEED = 2**31 - 1
ENV_HELP = "An Atari <Game>NoFrameskip-v4, any Gymnasium id, or module:Id for one of your own."
DEVICES = "auto", "cpu", "gpu"
DEVICE_HELP = "Where the networks run. auto takes a GPU if there is one."
NUM_TIMESTEPS_HELP = "Agent steps over all environments. The iteration that reaches it is the last."


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainSettings(Settings):
    free_to_change: ClassVar[frozenset[str]] = frozenset(
        {"logdir", "num_timesteps", "checkpoint_seconds", "snapshot_every", "tag"}
        | {"device", "deterministic", "num_ranks", "cluster", "env_timeout"}
    )
    scales: ClassVar[bool] = False  # Whether several ranks can train it.
    original: ClassVar[str] = "the original"  # as messages name it
    original_forms: ClassVar[Mapping[str, object]] = {}  # what --legacy gives flags that correct it
    ignored: ClassVar[tuple[str, ...]] = ()  # flags that do nothing there, and so nothing here

    env: str = setting("", ENV_HELP)
    env_kwargs: str = setting("", "A JSON object of arguments for a Gymnasium environment.")
    reward_scale: float = setting(1.0, "Multiplies a Gymnasium task's rewards, for learning only.")
    max_episode_steps: int = setting(
        4500, "An episode's time limit in agent steps, beside any of the environment's own.", low=1
    )
    env_timeout: float = setting(
        300.0, "Stop if a step or reset of the environments takes more seconds; 0 for never.", low=0
    )
    seed: int = setting(0, "Seeds the weights, environments and draws.", low=0, high=MAX_SEED)
    logdir: str = setting(
        "", "A new or empty folder for the run. Without it: $OPENAI_LOGDIR, or else one in runs/."
    )
    num_timesteps: int = setting(10**12, NUM_TIMESTEPS_HELP, low=1, high=MAX_STEPS)
    checkpoint_seconds: float = setting(
        300.0, "The least time between checkpoints; 0 saves after every iteration.", low=0
    )
    snapshot_every: int = setting(
        0, "Keep the weights for good every this many agent steps; 0 for never.", low=0
    )
    legacy: bool = setting(False, "Use the original's form wherever the default corrects it.")
    tag: str = setting("", "Free text, kept in the run's flags.cfg.")
    device: str = setting("auto", DEVICE_HELP, choices=DEVICES)
    deterministic: bool = setting(False, "On a GPU, use kernels that repeat exactly, at some cost.")
    num_ranks: int = setting(0, RANKS_HELP, low=0, high=MAX_RANKS)
    cluster: str | None = setting(None, CLUSTER_HELP, choices=CLUSTERS)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.num_ranks > 1 and not self.scales:
            raise UserError(
                f"--num_ranks={self.num_ranks}, but this algorithm uses one device; leave it out, "
                "or train rnd, one of its forks, curiosity or ppo2."
            )
        if self.legacy:
            vars(self).update(self.original_forms)
        kwargs = json_object("env_kwargs", self.env_kwargs)
        if self.plays_atari and (kwargs or self.reward_scale != 1):
            flag = "--env_kwargs" if kwargs else "--reward_scale"
            raise UserError(f"{flag} does not apply to the Atari game {self.env}; leave it out.")

    @property
    def plays_atari(self) -> bool:
        """Whether the environment runs through the original's own pipeline."""
        return wants_pipeline(self.env)

    @property
    def total_steps(self) -> int:
        """The run ends with the first iteration that reaches this many agent steps."""
        return self.num_timesteps

    def iterations_left(self, env_steps: int, iterations: int, steps_each: int) -> int:
        """After those steps and iterations."""
        return max(-((env_steps - self.total_steps) // steps_each), 0)

    def with_epochs(self, n_epochs: int) -> Self:
        """The same run, with another length."""
        raise UserError("--n_epochs is for garage's algorithms; give the total as --num_timesteps.")

    def atari_pipeline(self) -> tuple[str, dict[str, Any]]:
        """Its name and options."""
        raise NotImplementedError

    def environment(self) -> EnvironmentSpec:
        kwargs = json_object("env_kwargs", self.env_kwargs)
        plain = GYMNASIUM, {"kwargs": kwargs, "reward_scale": self.reward_scale}
        pipeline, options = self.atari_pipeline() if self.plays_atari else plain
        limit = {"max_episode_steps": self.max_episode_steps}
        return EnvironmentSpec(self.env, pipeline, options | limit)

    def check_fit(self, spaces: Spaces, available_bytes: int) -> None:
        """Refuse spaces that the algorithm cannot serve, and sizes that the memory cannot hold."""

    def changed(self, *names: str) -> list[str]:
        """Those of the flags that differ from their defaults."""
        values, fields = self.by_flag(), dict(fields_by_flag(type(self)))
        return [name for name in names if values[name] != fields[name].default]

    def corrections(self) -> list[str]:
        """The flags in force that correct a fault of the original."""
        values = self.by_flag()
        return [
            f"--{k}={values[k]}" for k, form in self.original_forms.items() if values[k] != form
        ]

    def warnings(self, spaces: Spaces) -> list[str]:
        """What the user should know about these settings before training starts."""
        warnings = [
            f"--{name} has no effect, as in {self.original}."
            for name in self.changed(*self.ignored)
        ]
        if is_atari(self.env) and not self.plays_atari:
            warnings.append(
                f"--env={self.env} is played as Gymnasium gives it, with none of the original's "
                "preprocessing; for that, use the id <Game>NoFrameskip-v4."
            )
        return warnings

    def fixed_values(self) -> dict[str, Any]:
        """The settings that shape the results, which therefore hold for the whole run."""
        values = {
            name: as_text(value) if isinstance(value, tuple) else value
            for name, value in self.by_flag().items()
            if name not in self.free_to_change
        }
        # The user's own code may move to another module.
        return values | {k: values[k].rpartition(":")[2] for k in ("env", "bonus") if k in values}
