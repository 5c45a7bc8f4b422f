"""Prints the gradient steps/s of SBX or Stable-Baselines3. off_policy_speed.py runs it.

Usage: off_policy_peer.py sbx|stable_baselines3 ddpg|td3|dqn CYCLES
"""

import importlib
import sys
import time

import numpy as np
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise

ENVS, ENV_STEPS, GRADIENT_STEPS = 8, 200, 100

library, algorithm, cycles = sys.argv[1], sys.argv[2], int(sys.argv[3])
if algorithm == "dqn":
    env, options = "CartPole-v0", {"target_update_interval": ENV_STEPS, "exploration_fraction": 0.1}
else:
    env, options = "Pendulum-v1", {"action_noise": NormalActionNoise(np.zeros(1), np.full(1, 0.1))}
model = getattr(importlib.import_module(library), algorithm.upper())(
    "MlpPolicy",
    make_vec_env(env, ENVS, seed=0),
    policy_kwargs={"net_arch": [64, 64]},
    learning_rate=1e-3,
    batch_size=64,
    learning_starts=1600,
    train_freq=ENV_STEPS // ENVS,
    gradient_steps=GRADIENT_STEPS,
    device="cpu",
    seed=0,
    **options,
)
model.learn(20 * ENV_STEPS)  # This fills the replay and compiles.
started = time.perf_counter()
model.learn(cycles * ENV_STEPS, reset_num_timesteps=False)
print(cycles * GRADIENT_STEPS / (time.perf_counter() - started))
