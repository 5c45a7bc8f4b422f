"""The settings of the commands that work on an existing run."""

import dataclasses

from tf_curiosity.config.cluster import CLUSTER_HELP, CLUSTERS, MAX_RANKS, RANKS_HELP
from tf_curiosity.config.settings import Settings, read_step, setting
from tf_curiosity.config.training import DEVICE_HELP, DEVICES, MAX_SEED, MAX_STEPS
from tf_curiosity.errors import UserError


@dataclasses.dataclass(frozen=True, kw_only=True)
class _OfOneStep(Settings):
    step: str | None = setting(
        None, "The agent step of a snapshot or checkpoint, or best. Without it, the newest."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        read_step("step", self.step)

    @property
    def chosen_step(self) -> int | str | None:
        return read_step("step", self.step)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ResumeSettings(Settings):
    num_timesteps: int | None = setting(
        None, "A new total of agent steps. Without it, the run's own.", low=1, high=MAX_STEPS
    )
    n_epochs: int | None = setting(
        None, "For garage's algorithms, a new total of epochs instead.", low=1, high=10**9
    )
    device: str | None = setting(None, f"{DEVICE_HELP} Without it, as before.", choices=DEVICES)
    num_ranks: int | None = setting(
        None, f"{RANKS_HELP} Without it, as before.", low=0, high=MAX_RANKS
    )
    cluster: str | None = setting(None, CLUSTER_HELP, choices=CLUSTERS)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.num_timesteps and self.n_epochs:
            raise UserError("--num_timesteps and --n_epochs both set the total; give one.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class ExportSettings(_OfOneStep):
    output: str = setting("", "A new or empty folder for the SavedModel. Required.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.output:
            raise UserError("--output is missing; name a new folder for the SavedModel.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class EvaluateSettings(_OfOneStep):
    episodes: int = setting(10, "Episodes to play.", low=1, high=10**6)
    seed: int = setting(0, "Seeds the environment and the actions.", low=0, high=MAX_SEED)
    greedy: bool = setting(False, "Take the most likely action instead of sampling.")
    video: str | None = setting(None, "Record the episodes to this .mp4, .webm or .gif file.")
    env: str | None = setting(None, "Play this environment, and not the one of training.")
    env_kwargs: str | None = setting(None, "A JSON object of arguments for that environment.")
    env_wrapper: tuple[str, ...] = setting(
        (), "Its wrappers, in place of those of training, written as for `train`.", repeats=True
    )
    num_envs: int = setting(
        8, "Episodes played side by side. It changes only the time.", low=1, high=1024
    )
    agent: int | None = setting(None, "Of a run's several agents, play only this one.", low=0)

    @property
    def replaces_wrappers(self) -> bool:
        """An empty --env_wrapper does so too."""
        return "env_wrapper" in self.given


@dataclasses.dataclass(frozen=True, kw_only=True)
class ImportSettings(Settings):
    weights: str = setting("", "The original's model file, checkpoint or folder. Required.")
    statistics: str = setting("", "For RND and its forks: an .npz with ob_mean, ob_var, ob_count.")
    ignore: tuple[str, ...] = setting((), "Variables to drop, as patterns such as global_step,x/*.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.weights:
            raise UserError("--weights is missing; name the original's model file.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class SaliencySettings(_OfOneStep):
    output: str = setting("", "A .png or .jpg picture, or an .mp4, .webm or .gif video. Required.")
    length: int = setting(300, "Agent steps to play.", low=1, high=10**6)
    seed: int = setting(0, "Seeds the game, the actions and the noise.", low=0, high=MAX_SEED)


@dataclasses.dataclass(frozen=True, kw_only=True)
class DemoSettings(Settings):
    seed: int = setting(0, "Seeds both runs.", low=0, high=MAX_SEED)
    logdir: str = setting("", "The folder for the runs, plot and video. Without it, one in runs/.")
    num_timesteps: int = setting(204_800, "Agent steps of each run.", low=2048, high=MAX_STEPS)
