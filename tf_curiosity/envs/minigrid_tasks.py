"""MiniGrid (Chevalier-Boisvert et al., 2023): its ids, its cells' true range, its states."""

import functools
import sys
import zlib
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Tuple

_LARGEST_CODES = 10, 5, 3  # of object, colour and state, which for the agent is its direction
_ONE_HOT_DEPTH = 20  # of its OneHotPartialObsWrapper
# The number of rooms and their largest side, of the tasks that RIDE's paper added.
_MULTI_ROOMS = (7, 4), (7, 8), (10, 4), (10, 10), (12, 10)


def is_minigrid_id(name: str) -> bool:
    return name.startswith(("MiniGrid-", "BabyAI-"))


@functools.cache
def register() -> None:
    import minigrid  # noqa: F401

    for rooms, side in _MULTI_ROOMS:
        if (name := f"MiniGrid-MultiRoom-N{rooms}-S{side}-v0") not in gymnasium.registry:
            sizes = {"minNumRooms": rooms, "maxNumRooms": rooms, "maxRoomSize": side}
            gymnasium.register(name, "minigrid.envs:MultiRoomEnv", kwargs=sizes)


def is_minigrid(task: Any) -> bool:
    module = sys.modules.get("minigrid.minigrid_env")
    return module is not None and isinstance(task, module.MiniGridEnv)


def with_true_bounds(space: Any, layers: list[Any]) -> Any:
    """MiniGrid declares its codes as bytes of any size. `layers` are the wrappers and the task."""
    if isinstance(space, Dict):
        return Dict([(key, with_true_bounds(each, layers)) for key, each in space.items()])
    if isinstance(space, Tuple):
        return Tuple(with_true_bounds(each, layers) for each in space)
    views = {vars(layer).get("agent_view_size") for layer in layers}
    sides = {(layers[-1].width, layers[-1].height), *((side, side) for side in views)}
    if isinstance(space, Box) and space.dtype == np.uint8 and space.shape[-3:-1] in sides:
        largest: Any = {3: _LARGEST_CODES, _ONE_HOT_DEPTH: 1}.get(space.shape[-1], space.high)
        return Box(0, np.broadcast_to(largest, space.shape).astype(np.uint8), None, np.uint8)
    return space


class GridMirror:
    """The task's grid as an array, from which its view and its state are quick to read.

    MiniGrid spends most of a step on building the view cell by cell, so its own tasks get this one.
    """

    def __init__(self, task: Any) -> None:
        from minigrid.core.world_object import Wall

        self._task, self._wall, self._margin = task, Wall, task.agent_view_size - 1
        self._cells: list[Any] = []  # as they were when the array was filled
        self._things: list[tuple[int, Any]] = []  # the cells that may change in place
        self._states: list[tuple[int, ...]] = []
        self._array, self._layout = np.empty(0, np.uint8), 0
        if type(task).__module__.startswith("minigrid."):
            task.gen_obs = self._observation

    def state_key(self) -> int:
        """Of the whole grid, with the agent's cell, direction and load."""
        self._refresh()
        task, load = self._task, self._task.carrying
        return hash(
            (
                self._layout,
                *map(int, task.agent_pos),
                task.agent_dir,
                *(load.encode() if load else ()),
            )
        )

    def _refresh(self) -> None:
        grid = self._task.grid
        if moved := grid.grid != self._cells:
            self._fill(grid)
        states = [thing.encode() for _, thing in self._things]
        if moved or states != self._states:
            for (place, thing), state in zip(self._things, states, strict=True):
                y, x = divmod(place, grid.width)
                self._array[x + self._margin, y + self._margin] = *state, thing.see_behind()
            self._states, self._layout = states, zlib.crc32(self._array.data)

    def _fill(self, grid: Any) -> None:
        """The array is [x, y, 4]: a cell's three codes, and whether one can see behind it."""
        self._cells, margin = list(grid.grid), self._margin
        filled = [(place, cell) for place, cell in enumerate(grid.grid) if cell is not None]
        self._things = [each for each in filled if type(each[1]) is not self._wall]
        inside = np.tile(np.array([1, 0, 0, 1], np.uint8), (len(grid.grid), 1))
        if filled:
            inside[[place for place, _ in filled]] = [(*cell.encode(), 0) for _, cell in filled]
        self._array = np.empty((grid.width + 2 * margin, grid.height + 2 * margin, 4), np.uint8)
        self._array[:] = *self._wall().encode(), 0
        by_row = inside.reshape(grid.height, grid.width, 4)
        self._array[margin:-margin, margin:-margin] = by_row.swapaxes(0, 1)

    def _observation(self) -> dict[str, Any]:
        self._refresh()
        task, margin = self._task, self._margin
        left, top, right, bottom = (int(x) + margin for x in task.get_view_exts())
        view = self._array[left:right, top:bottom]
        for _ in range((task.agent_dir + 1) % 4):  # until the agent looks up
            view = view[::-1].swapaxes(0, 1)
        if task.see_through_walls:
            image = view[..., :3].copy()
        else:
            image = view[..., :3] * _visible(view[..., 3].tobytes(), len(view))
        image[margin // 2, margin] = task.carrying.encode() if task.carrying else (1, 0, 0)
        return {"image": image, "direction": task.agent_dir, "mission": task.mission}


@functools.lru_cache(maxsize=2**15)
def _visible(clear: bytes, side: int) -> np.ndarray:
    """[x, y, 1], from the middle of the last row. Sight spreads through `clear` cells."""
    rows, seen = [], 1 << side // 2  # one bit for each cell of a row
    for y in reversed(range(side)):
        is_clear, reached = sum(clear[x * side + y] << x for x in range(side)), 0
        while (lit := seen & is_clear) and (spread := lit | lit << 1 | lit >> 1) != reached:
            seen, reached = seen | spread, spread
        rows.append(seen)
        seen = reached
    return (np.array(rows[::-1], object) >> np.arange(side)[:, None] & 1).astype(np.uint8)[
        ..., None
    ]
