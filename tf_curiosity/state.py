"""What a checkpoint can hold."""

from collections.abc import Iterable
from typing import Any, Protocol

# Nested dicts and lists of NumPy arrays and of whatever JSON holds. Nothing else: no pickle.
State = dict[str, Any]


class Stateful(Protocol):
    """A part that continues exactly from what it saved."""

    def get_state(self) -> State: ...

    def set_state(self, state: State) -> None: ...


def get_states(parts: Iterable[Stateful]) -> list[State]:
    return [part.get_state() for part in parts]


def set_states(parts: Iterable[Stateful], states: Iterable[State]) -> None:
    for part, state in zip(parts, states, strict=True):
        part.set_state(state)
