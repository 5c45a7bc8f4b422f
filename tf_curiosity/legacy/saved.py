"""What an original's model file holds, whatever its format."""

import dataclasses
import re
from pathlib import Path
from typing import Any

import numpy as np

from tf_curiosity.errors import UserError

FORMATS = "a TF1 checkpoint, a joblib file, garage's .pkl, a PyTorch .pt or an .npz"
STATISTICS = "ob_mean", "ob_var", "ob_count"  # our names for what RND never stores
MAX_BYTES = 8 * 10**9  # of a file; garage's hold their replay
MAX_ARRAY_BYTES = 10**9  # of all arrays that a file declares


@dataclasses.dataclass
class Saved:
    path: Path  # the file, or a checkpoint's prefix
    arrays: dict[str, np.ndarray]  # by the original's names, without `:0`
    flags: dict[str, Any] = dataclasses.field(default_factory=dict)  # settings that it records
    algorithms: tuple[str, ...] = ()  # those that it may be of, if it tells
    scopes: dict[str, str] = dataclasses.field(default_factory=dict)  # networks' names, by role
    unread: str = ""  # what else it holds, in words

    def find(self, pattern: str) -> list[str]:
        """The names that match as a whole."""
        return sorted(name for name in self.arrays if re.fullmatch(pattern, name))

    def size(self, name: str, axis: int = -1) -> int:
        if name not in self.arrays:
            raise self.unlike(f"has no {name}")
        shape = self.arrays[name].shape
        if not -len(shape) <= axis < len(shape):
            raise self.unlike(f"has {name} in the shape {list(shape)}")
        return shape[axis]

    def unlike(self, problem: str) -> UserError:
        return UserError(
            f"{self.path} {problem}, so it is no model of this algorithm; name the one that wrote "
            f"it. Its variables: {listing(sorted(self.arrays)) or 'none'}."
        )


def listing(names: list[str], most: int = 3) -> str:
    further = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(name[:200] for name in names[:most]) + further


def check_declared(path: Path, size: int) -> None:
    if size > MAX_ARRAY_BYTES:
        raise UserError(
            f"{path} declares over {MAX_ARRAY_BYTES / 10**9:.0f} GB of arrays; give a file that "
            "holds only a model."
        )
