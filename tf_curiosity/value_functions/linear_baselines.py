"""garage's baselines that are a ridge regression on fixed features."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.experience.episodes import Path, end_to_end
from tf_curiosity.networks.layers import Seed
from tf_curiosity.value_functions.baseline import Baseline

_CLIP = 10
_TRIES = 5


class _LinearBaseline(Baseline):
    checkpointed = ("_coefficients",)

    def __init__(self, name: str | None, reg_coeff: float, **options: Any) -> None:
        super().__init__(name, {"reg_coeff": reg_coeff} | options)
        self._coefficients: np.ndarray | None = None

    def fit(self, paths: Sequence[Path], seed: Seed = None) -> dict[str, float]:
        features = self._features(paths)
        gram, moments = features.T @ features, features.T @ end_to_end(paths, "returns")
        for ridge in self.options["reg_coeff"] * 10.0 ** np.arange(_TRIES):
            solution, *_ = np.linalg.lstsq(gram + ridge * np.eye(len(gram)), moments, rcond=-1)
            if not np.isnan(solution).any():
                break
        self._coefficients = solution
        return {}

    def predict_all(self, paths: Sequence[Path]) -> np.ndarray:
        features = self._features(paths)
        if self._coefficients is None:
            return np.zeros(len(features))
        return features @ self._coefficients

    def count_features(self, path: Path) -> int:
        return self._features([path]).shape[1]

    def _features(self, paths: Sequence[Path]) -> np.ndarray:
        raise NotImplementedError


class LinearFeatureBaseline(_LinearBaseline):
    """On the observation and its square, and three powers of the time."""

    def __init__(self, env_spec: Spaces, reg_coeff: float = 1e-5, name: str | None = None) -> None:
        super().__init__(name, reg_coeff)

    def _features(self, paths: Sequence[Path]) -> np.ndarray:
        time = np.concatenate([np.arange(len(path["observations"])) for path in paths]) / 100
        return np.hstack([*_and_square(paths, "observations"), time[:, None] ** [1, 2, 3, 0]])


class LinearMultiFeatureBaseline(_LinearBaseline):
    """On some of a path's arrays and their squares. It does not see the time."""

    def __init__(
        self,
        env_spec: Spaces,
        features: Sequence[str] | None = None,
        reg_coeff: float = 1e-5,
        name: str | None = None,
    ) -> None:
        super().__init__(name, reg_coeff, features=tuple(features or ["observations"]))

    def _features(self, paths: Sequence[Path]) -> np.ndarray:
        parts = [part for name in self.options["features"] for part in _and_square(paths, name)]
        return np.hstack([*parts, np.ones((len(parts[0]), 1))])


def _and_square(paths: Sequence[Path], name: str) -> tuple[np.ndarray, np.ndarray]:
    values = np.clip(end_to_end(paths, name), -_CLIP, _CLIP)
    values = values.reshape(len(values), -1)
    return values, values**2
