"""An environment as plain data, for worker processes and exports."""

import dataclasses
from collections.abc import Callable
from typing import Any

from tf_curiosity.envs.environment import Environment
from tf_curiosity.envs.rnd_atari import RndAtari

# Exports store these names, so they never change. A name selects code only from this table.
PIPELINES: dict[str, Callable[..., Environment]] = {"rnd_atari": RndAtari}


@dataclasses.dataclass(frozen=True)
class EnvironmentSpec:
    env_id: str
    pipeline: str
    options: dict[str, Any]

    def make(self, seed: int) -> Environment:
        return PIPELINES[self.pipeline](self.env_id, seed, **self.options)
