"""Moves a file's arrays into variables, and accounts for every one of them."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tf_curiosity.errors import UserError
from tf_curiosity.legacy.saved import Saved, listing

if TYPE_CHECKING:
    from tf_curiosity.optimizers.adam import Adam

Layout = Callable[[str, np.ndarray], np.ndarray]

SLOT = "/(?:Adam|PolicyOptimizer|QFunctionOptimizer)"  # m; with `_1` after it, v
_POWER = r"(?:.*/)?beta{}_power(?:_\d+)?"
_BETA_2 = float(np.float32(0.999))


class Transfer:
    def __init__(self, saved: Saved, env: str) -> None:
        self.saved, self._env = saved, env
        self._unused = set(saved.arrays)
        self.report: list[str] = []

    def take(
        self,
        what: str,
        shapes: Mapping[str, Sequence[int]],
        otherwise: str = "",
        layout: Layout | None = None,
    ) -> dict[str, np.ndarray]:
        """All of these arrays. Given what happens `otherwise`, the file may have none of them."""
        missing = [name for name in shapes if name not in self.saved.arrays]
        if missing and otherwise and len(missing) == len(shapes):
            self.report.append(f"Not in the file: {what}. {otherwise}")
            return {}
        if missing:
            raise UserError(
                f"{self.saved.path} lacks {listing(missing)}, of {what}; give a whole model, with "
                "the algorithm and the --env that it was trained with."
            )
        arrays = {name: self._checked(name, shape, layout) for name, shape in shapes.items()}
        if arrays:
            numbers = sum(array.size for array in arrays.values())
            self.report.append(f"Loaded {what}: {numbers:,} numbers in {listing(list(arrays), 1)}.")
        return arrays

    def fill(
        self,
        what: str,
        variables: Mapping[str, Any],
        otherwise: str = "",
        layout: Layout | None = None,
    ) -> bool:
        """Whether the file had them."""
        shapes = {name: tuple(variable.shape) for name, variable in variables.items()}
        arrays = self.take(what, shapes, otherwise, layout)
        for name, array in arrays.items():
            variables[name].assign(array)
        return bool(arrays)

    def fill_adam(
        self, what: str, adam: "Adam", variables: Mapping[str, Any], hint: str = ""
    ) -> None:
        """Where a file counts the steps of several optimisers, `hint` is in this one's names."""
        slots: dict[str, Any] = {}
        for name, variable in variables.items():
            if moments := adam.moments(variable.value):
                # TF1 puts the optimiser's own scope before a slot's name.
                found = self.saved.find(f"(?:[^/]+/)?{re.escape(name)}{SLOT}")
                first = min(found, key=len, default=f"{name}/Adam")
                slots |= dict(zip((first, f"{first}_1"), moments, strict=True))
        if not self.fill(what, slots, "It starts afresh."):
            return
        powers = self.saved.find(_POWER.format(2))
        if powers := [name for name in powers if hint in name] or powers:
            adam.steps.assign(min(_steps(self._checked(name, (), None)) for name in powers))
            self._unused -= set(self.saved.find(_POWER.format(1)))
        else:
            self.report.append(f"Not in the file: the step count of {what}. It starts at 0.")

    def leave_out(self, pattern: str, why: str) -> None:
        if names := [name for name in self.saved.find(pattern) if name in self._unused]:
            self._unused -= set(names)
            self.report.append(f"Left out: {listing(names)}, {why}.")

    def finish(self) -> None:
        self.leave_out(
            f".*{SLOT}(?:_1)?|{_POWER.format('[12]')}", "as these settings have no such optimiser"
        )
        if self.saved.unread:
            self.report.append(f"Left out: {self.saved.unread}.")
        if self._unused:
            raise UserError(
                f"{self.saved.path} also holds {listing(sorted(self._unused))}, for which these "
                "settings have no place; give the algorithm and flags that it was trained with, "
                "or drop variables with --ignore=PATTERN."
            )

    def _checked(self, name: str, shape: Sequence[int], layout: Layout | None) -> np.ndarray:
        """Axes of length 1 do not count: a convolution's bias has three of them in TF1."""
        stored = self.saved.arrays[name]
        if stored.dtype.kind not in "biuf" or not np.isfinite(stored).all():
            raise UserError(f"{name} in {self.saved.path} is not all finite numbers; give another.")
        array = layout(name, stored) if layout and stored.ndim > 1 else stored
        if [n for n in array.shape if n != 1] != [n for n in shape if n != 1]:
            raise UserError(
                f"{name} in {self.saved.path} has the shape {list(array.shape)}, but --env="
                f"{self._env} needs {list(shape)}; give the --env and flags it was trained with."
            )
        self._unused.discard(name)
        return array.reshape(shape)


def _steps(beta_2_power: np.ndarray) -> int:
    """TF1 keeps only β^(steps + 1). Once that has underflowed, any large count does."""
    return max(round(math.log(max(float(beta_2_power), 1e-38), _BETA_2)) - 1, 0)
