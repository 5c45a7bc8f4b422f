"""Prints the agent steps/s of Stable-Baselines3's PPO on MiniGrid, with RLeXplore's E3B or alone.

Usage: minigrid_peer.py ENV e3b|none UPDATES. minigrid_speed.py runs it.
"""

import sys
import time

import gymnasium
import minigrid
import numpy as np
import torch
from rllte.xplore.reward import E3B
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

ENVS, STEPS = 16, 128


def make() -> gymnasium.Env:
    """Its view as floats with the channels first, as RLeXplore's convolutions take it."""
    return gymnasium.wrappers.TransformObservation(
        minigrid.wrappers.ImgObsWrapper(gymnasium.make(sys.argv[1])),
        lambda view: view.transpose(2, 0, 1).astype(np.float32),
        gymnasium.spaces.Box(0, 10, (3, 7, 7)),
    )


class Bonus(BaseCallback):
    """Scores each rollout and learns from it."""

    def __init__(self, envs: gymnasium.vector.VectorEnv) -> None:
        super().__init__()
        self._bonus = E3B(envs, encoder_model="espeholt")

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        buffer = self.model.rollout_buffer
        ends = np.roll(buffer.episode_starts, -1, axis=0)
        samples = {
            "observations": buffer.observations,
            "actions": buffer.actions,
            "rewards": buffer.rewards,
            "terminateds": ends,
            "truncateds": ends,
            "next_observations": np.roll(buffer.observations, -1, axis=0),
        }
        rewards = self._bonus.compute({name: torch.as_tensor(x) for name, x in samples.items()})
        buffer.advantages += 0.005 * rewards.numpy()


if __name__ == "__main__":
    envs = make_vec_env(make, ENVS, seed=0)
    callback = Bonus(envs) if sys.argv[2] == "e3b" else None
    model = PPO("MlpPolicy", envs, n_steps=STEPS, batch_size=256, n_epochs=4, device="cpu")
    model.learn(ENVS * STEPS, callback)
    started, steps = time.perf_counter(), int(sys.argv[3]) * ENVS * STEPS
    model.learn(steps, callback, reset_num_timesteps=False)
    print(steps / (time.perf_counter() - started))
