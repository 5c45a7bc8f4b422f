"""What a policy gradient needs of an estimate of returns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tf_curiosity.experience.episodes import Path
from tf_curiosity.networks.layers import Seed
from tf_curiosity.state import Checkpointed


class Baseline(Checkpointed):
    input_size: int | None = None  # of the observations, if it was built for one

    def __init__(self, name: str | None, options: dict[str, Any]) -> None:
        self.name = name or type(self).__name__  # It starts its log columns.
        self.options: dict[str, Any] = options | {"name": name}

    def fit(self, paths: Sequence[Path], seed: Seed = None) -> dict[str, float]:
        """To the paths' `returns`. Gives its log columns."""
        raise NotImplementedError

    def predict(self, path: Path) -> np.ndarray:
        return self.predict_all([path])

    def predict_all(self, paths: Sequence[Path]) -> np.ndarray:
        """With the paths laid end to end."""
        raise NotImplementedError
