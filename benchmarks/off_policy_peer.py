"""Prints the gradient steps/s of SBX or Stable-Baselines3. off_policy_speed.py runs it.

Usage: off_policy_peer.py sbx|stable_baselines3 ddpg|td3|dqn|td3_large ROWS
"""

import importlib
import statistics
import sys
import time

import numpy as np
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise

ENVS, ENV_STEPS, GRADIENT_STEPS, CYCLES_PER_ROW = 8, 200, 100, 10

library, (algorithm, _, large), rows = sys.argv[1], sys.argv[2].partition("_"), int(sys.argv[3])
size = 256 if large else 64
if algorithm == "dqn":
    env, options = "CartPole-v0", {"target_update_interval": ENV_STEPS, "exploration_fraction": 0.1}
else:
    env, actions = ("HalfCheetah-v5", 6) if large else ("Pendulum-v1", 1)
    options = {"action_noise": NormalActionNoise(np.zeros(actions), np.full(actions, 0.1))}
model = getattr(importlib.import_module(library), algorithm.upper())(
    "MlpPolicy",
    make_vec_env(env, ENVS, seed=0),
    policy_kwargs={"net_arch": [size, size]},
    learning_rate=1e-3,
    batch_size=size,
    learning_starts=1600,
    train_freq=ENV_STEPS // ENVS,
    gradient_steps=GRADIENT_STEPS,
    device="cpu",
    seed=0,
    **options,
)
model.learn(CYCLES_PER_ROW * ENV_STEPS)  # This fills the replay and compiles.
seconds = []
for _ in range(rows):
    started = time.perf_counter()
    model.learn(CYCLES_PER_ROW * ENV_STEPS, reset_num_timesteps=False)
    seconds.append(time.perf_counter() - started)
print(CYCLES_PER_ROW * GRADIENT_STEPS / statistics.median(seconds))
