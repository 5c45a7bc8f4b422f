"""Experience as whole episodes, the way that garage's baselines and learners take it."""

from collections.abc import Sequence

import numpy as np

# One episode's arrays, each by step: `observations` (flat), `actions`, `rewards`, `returns`, ...
Path = dict[str, np.ndarray]


def end_to_end(paths: Sequence[Path], name: str) -> np.ndarray:
    return np.concatenate([path[name] for path in paths])
