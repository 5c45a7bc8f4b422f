"""What a task carries from one episode to the next, such as a curriculum's level."""

from typing import Any

from tf_curiosity.envs.wrappers import Env, layers_of
from tf_curiosity.errors import RunError
from tf_curiosity.state import State, pack, unpack

# The attributes that a resumed task was seen to have lost, until the user is told.
lost_attributes: set[str] = set()


class CarriedState:
    """That of the task and its wrappers, where they have `state_dict` and `load_state_dict`."""

    def __init__(self, env: Env) -> None:
        self._task = env.unwrapped
        self._keepers: list[Any] = [
            layer
            for layer in layers_of(env)
            if hasattr(type(layer), "state_dict") and hasattr(type(layer), "load_state_dict")
        ]
        self.is_declared = bool(self._keepers)

    def save(self) -> list[Any]:
        states = [keeper.state_dict() for keeper in self._keepers]
        try:
            return list(map(pack, states))
        except TypeError as error:
            raise RunError(f"the environment's `state_dict` {error}") from error

    def load(self, saved: list[Any]) -> None:
        for keeper, state in zip(self._keepers, saved, strict=False):
            keeper.load_state_dict(unpack(state))

    def counters(self) -> dict[str, int]:
        """Right after a reset, these tell whether a task has state that it does not declare."""
        attributes = {} if self.is_declared else vars(self._task)
        return {name: value for name, value in attributes.items() if type(value) is int}

    def note_losses(self, counters: dict[str, int]) -> None:
        now = self.counters()
        lost_attributes.update(name for name in now if counters.get(name, now[name]) != now[name])


def with_carried_state(new: State, old: State) -> State:
    """The state of a `new` copy of a task, between episodes, with what an `old` one carried."""
    if "start" not in old:  # An emulator's
        return new
    return new | {"episode_seed": None, "start": {"carried": old["start"].get("carried", [])}}
