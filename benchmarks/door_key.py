"""MiniGrid's DoorKey-5x5 with its view as 147 floats, as `--env=door_key:FlatDoorKey-v0`."""

import gymnasium
import numpy as np
from minigrid.envs import DoorKeyEnv


class RememberingDoorKey(DoorKeyEnv):
    """Drawing the view is most of a step's cost, and there are few states."""

    views: dict = {}  # noqa: RUF012

    def gen_obs(self):
        cells = tuple(cell and cell.encode() for cell in self.grid.grid)
        state = cells, tuple(self.agent_pos), self.agent_dir
        if state not in self.views:
            self.views[state] = super().gen_obs()
        return self.views[state]


def make(**options) -> gymnasium.Env:
    return gymnasium.wrappers.TransformObservation(
        RememberingDoorKey(size=5, **options),
        lambda seen: seen["image"].ravel().astype(np.float32),
        gymnasium.spaces.Box(0, 10, (147,)),
    )


gymnasium.register("FlatDoorKey-v0", make, max_episode_steps=250)
