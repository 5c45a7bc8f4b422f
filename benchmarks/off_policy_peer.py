"""SBX or Stable-Baselines3 as a program that takes turns: see turns.py. table.py runs it.

Usage: off_policy_peer.py sbx|stable_baselines3 ddpg|td3|dqn|td3_large
"""

import importlib
import sys
import time

import numpy as np
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise
from turns import SECONDS

ENVS, ENV_STEPS, GRADIENT_STEPS = 8, 200, 100

library, (algorithm, _, large) = sys.argv[1], sys.argv[2].partition("_")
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
model.learn(10 * ENV_STEPS)  # This fills the replay and compiles.
for _ in sys.stdin:
    started, steps = time.perf_counter(), model.num_timesteps
    while (seconds := time.perf_counter() - started) < SECONDS:
        model.learn((2 if large else 10) * ENV_STEPS, reset_num_timesteps=False)
    print((model.num_timesteps - steps) / seconds, flush=True)
