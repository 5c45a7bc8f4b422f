"""What a checkpoint can hold."""

from typing import Any, Protocol

# Nested dicts and lists of NumPy arrays and of whatever JSON holds. Nothing else: no pickle.
State = dict[str, Any]


class Stateful(Protocol):
    """A part that continues exactly from what it saved."""

    def get_state(self) -> State: ...

    def set_state(self, state: State) -> None: ...
