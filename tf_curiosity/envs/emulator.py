"""The Atari emulator, one frame at a time."""

import ale_py
import ale_py.roms
import gymnasium
import numpy as np

from tf_curiosity.errors import UserError, closest
from tf_curiosity.state import State

_SUFFIX = "NoFrameskip-v4"

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


def wants_pipeline(env_id: str) -> bool:
    """Whether the id is, or is a slip for, one that the originals' Atari pipelines take."""
    return "noframeskip" in env_id.lower() and ":" not in env_id


def is_atari(env_id: str) -> bool:
    spec = gymnasium.registry.get(env_id.rpartition(":")[2])
    return spec is not None and spec.entry_point == "ale_py.env:AtariEnv"


def find_game(env_id: str) -> str:
    """The ROM behind an id such as PongNoFrameskip-v4."""
    games = {
        name: spec.kwargs["game"]
        for name, spec in gymnasium.registry.items()
        if name.endswith(_SUFFIX) and is_atari(name)
    }
    if env_id in games:
        return str(games[env_id])
    title = env_id.lower().removeprefix("ale/").split("-")[0].removesuffix("noframeskip")
    match = closest(title, (name.removesuffix(_SUFFIX) for name in games))
    fix = f"did you mean {match}{_SUFFIX}?" if match else f"use one such as Pong{_SUFFIX}."
    raise UserError(f"--env={env_id!r} is not an Atari id of the form <Game>{_SUFFIX}; {fix}")


class Emulator:
    """A game with its minimal action set, and no stickiness, skipping or time limit."""

    FRAMES_PER_SECOND = 60

    def __init__(self, env_id: str, seed: int) -> None:
        self._ale = ale_py.ALEInterface()
        self._ale.setInt("random_seed", seed % 2**31)
        self._ale.setFloat("repeat_action_probability", 0.0)
        self._ale.loadROM(str(ale_py.roms.get_rom_path(find_game(env_id))))
        self._actions = self._ale.getMinimalActionSet()

    @property
    def num_actions(self) -> int:
        return len(self._actions)

    @property
    def has_fire(self) -> bool:
        return ale_py.Action.FIRE in self._actions

    def lives(self) -> int:
        return self._ale.lives()

    def reset(self) -> None:
        self._ale.reset_game()

    def act(self, action: int) -> int:
        """Play one frame and return its reward."""
        return self._ale.act(self._actions[action])

    def game_over(self) -> bool:
        return self._ale.game_over()

    def screen(self) -> np.ndarray:
        """The latest frame in RGB. It is stale from `set_state` until the next `act`."""
        return self._ale.getScreenRGB()

    def ram(self) -> np.ndarray:
        return self._ale.getRAM()

    def get_state(self) -> State:
        return {"ale": np.frombuffer(self._ale.cloneState(include_rng=True).serialize(), np.uint8)}

    def set_state(self, state: State) -> None:
        self._ale.restoreState(ale_py.ALEState(state["ale"].tobytes()))
