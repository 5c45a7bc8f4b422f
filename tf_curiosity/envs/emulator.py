"""The Atari emulator, one frame at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import ale_py
import ale_py.roms
import gymnasium
import numpy as np

from tf_curiosity.errors import UserError, closest
from tf_curiosity.state import State

_SUFFIX = "NoFrameskip-v4"  # of the ids that the originals take
_STICKINESS = "repeat_action_probability"
GAME_OPTIONS = "mode", "difficulty", _STICKINESS, "full_action_space", "max_num_frames_per_episode"
_GAMES = {
    name: spec.kwargs
    for name, spec in gymnasium.registry.items()
    if spec.entry_point == "ale_py.env:AtariEnv" and not spec.additional_wrappers
}
ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


def wants_pipeline(
    env_id: str, kwargs: Mapping[str, Any] | None = None, any_id: bool = True
) -> bool:
    """Whether the id is an Atari game with pictures and buttons, or a slip for an original's id."""
    if "noframeskip" in env_id.lower() and ":" not in env_id:
        return True
    kwargs = kwargs or {}
    other_task = kwargs.get("obs_type") == "ram" or kwargs.get("continuous")
    return any_id and env_id.removeprefix("ale_py:") in _GAMES and not other_task


def _find_game(env_id: str) -> dict[str, Any]:
    """The ROM and the options behind an id. The originals' ids leave all options to a pipeline."""
    if (game := _GAMES.get(env_id.removeprefix("ale_py:"))) is not None:
        return {"game": game["game"]} if env_id.endswith(_SUFFIX) else dict(game)
    title = env_id.lower().removeprefix("ale/").split("-")[0].removesuffix("noframeskip")
    match = closest(
        title, (name.removesuffix(_SUFFIX) for name in _GAMES if name.endswith(_SUFFIX))
    )
    fix = f"did you mean {match}{_SUFFIX}?" if match else f"use one such as Pong{_SUFFIX}."
    raise UserError(f"--env={env_id!r} is not an Atari id of the form <Game>{_SUFFIX}; {fix}")


def _choice(options: Mapping[str, Any], name: str, allowed: Sequence[Any]) -> Any:
    if (value := options.get(name)) is not None and value not in allowed:
        raise UserError(f"--env_kwargs has {name}={value!r}; give one of {list(allowed)}.")
    return value


class Emulator:
    """A game as its id and `options` describe it, with no skipping."""

    FRAMES_PER_SECOND = 60

    def __init__(self, env_id: str, seed: int, options: Mapping[str, Any] | None = None) -> None:
        options = _find_game(env_id) | dict(options or {})
        self.stickiness: float | None = options.get(_STICKINESS)  # None if nothing states it
        if not (isinstance(odds := self.stickiness or 0, int | float) and 0 <= odds <= 1):
            raise UserError(f"--env_kwargs has {_STICKINESS}={odds!r}; give one from 0 to 1.")
        # With the emulator's own stickiness, a restored game would not go on exactly.
        self._sticky_draws, self._executed_action = np.random.default_rng([seed, 1]), 0

        self._ale = ale = ale_py.ALEInterface()
        ale.setInt("random_seed", seed % 2**31)
        ale.setFloat(_STICKINESS, 0.0)
        if isinstance(frames := options.get("max_num_frames_per_episode") or 0, int):
            ale.setInt("max_num_frames_per_episode", min(max(frames, 0), 2**31 - 1))
        else:
            raise UserError(
                f"--env_kwargs has max_num_frames_per_episode={frames!r}; give a count."
            )
        ale.loadROM(str(ale_py.roms.get_rom_path(options["game"])))
        if (mode := _choice(options, "mode", ale.getAvailableModes())) is not None:
            ale.setMode(int(mode))
        if (level := _choice(options, "difficulty", ale.getAvailableDifficulties())) is not None:
            ale.setDifficulty(int(level))
        full = _choice(options, "full_action_space", (False, True))
        self._actions = ale.getLegalActionSet() if full else ale.getMinimalActionSet()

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
        self._executed_action = 0

    def act(self, action: int) -> int:
        """Play one frame and return its reward."""
        if not self.stickiness or self._sticky_draws.random() >= self.stickiness:
            self._executed_action = action
        return self._ale.act(self._actions[self._executed_action])

    def game_over(self) -> bool:
        return self._ale.game_over()

    def screen(self) -> np.ndarray:
        """The latest frame in RGB. It is stale from `set_state` until the next `act`."""
        return self._ale.getScreenRGB()

    def ram(self) -> np.ndarray:
        return self._ale.getRAM()

    def get_state(self) -> State:
        state = {"ale": np.frombuffer(self._ale.cloneState(include_rng=True).serialize(), np.uint8)}
        sticky = {"draws": self._sticky_draws.bit_generator.state, "action": self._executed_action}
        return state | sticky if self.stickiness else state

    def set_state(self, state: State) -> None:
        self._ale.restoreState(ale_py.ALEState(state["ale"].tobytes()))
        if self.stickiness:
            self._sticky_draws.bit_generator.state = state["draws"]
            self._executed_action = state["action"]
