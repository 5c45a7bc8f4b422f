"""A script's function that follows a run."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from tf_curiosity.errors import UserError

Function = Callable[[dict[str, Any]], Any]


class Callback:
    """What the function raises waits for the end of `with`, by when the run has saved."""

    def __init__(self, function: Function | None, num_ranks: int) -> None:
        if function is not None and not callable(function):
            raise UserError("callback= cannot be called; give a function of one dict.")
        if function is not None and num_ranks > 1:
            raise UserError(
                "callback= runs in this process, and num_ranks trains in others; leave one out."
            )
        self._function = function
        self._error: BaseException | None = None

    def stops(self, scalars: dict[str, Any]) -> bool:
        if self._function is None:
            return False
        is_numpy = {k for k, x in scalars.items() if isinstance(x, np.generic | np.ndarray)}
        plain = {k: x.tolist() if k in is_numpy else x for k, x in scalars.items() if x is not None}
        try:
            answer = self._function(plain)
        except (Exception, SystemExit) as error:
            self._error = error
            return True
        return answer is False or answer is np.False_

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        if self._error and kind is None:
            raise self._error
