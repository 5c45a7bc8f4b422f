"""The settings that every algorithm has."""

import dataclasses
from typing import Any

from tf_curiosity.config.settings import Settings, setting
from tf_curiosity.envs.spec import EnvironmentSpec

MAX_STEPS = 10**15
MAX_SEED = 2**31 - 1
_FREE_TO_CHANGE = {"logdir", "num_timesteps", "checkpoint_seconds", "snapshot_every", "tag"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainSettings(Settings):
    env: str = setting("", "The environment's id.")
    seed: int = setting(0, "Seeds the weights, environments and draws.", low=0, high=MAX_SEED)
    logdir: str = setting(
        "", "A new or empty folder for the run. Without it: $OPENAI_LOGDIR, or else one in runs/."
    )
    num_timesteps: int = setting(
        10**12,
        "Agent steps over all environments. The run ends with the iteration that reaches it.",
        low=1,
        high=MAX_STEPS,
    )
    checkpoint_seconds: float = setting(
        300.0, "The least time between checkpoints; 0 saves after every iteration.", low=0
    )
    snapshot_every: int = setting(
        0, "Keep the weights for good every this many agent steps; 0 for never.", low=0
    )
    legacy: bool = setting(False, "Use the original's form wherever the default corrects it.")
    tag: str = setting("", "Free text, kept in the run's flags.cfg.")

    def environment(self) -> EnvironmentSpec:
        raise NotImplementedError

    def check_memory(self, available_bytes: int) -> None:
        """Refuse sizes that cannot fit."""

    def warnings(self) -> list[str]:
        """What the user should know about these settings before training starts."""
        return []

    def fixed_values(self) -> dict[str, Any]:
        """The settings that shape the results, which therefore hold for the whole run."""
        return {k: v for k, v in dataclasses.asdict(self).items() if k not in _FREE_TO_CHANGE}
