"""Prints the agent steps/s of Stable-Baselines3's PPO. ppo2_speed.py runs it.

Usage: ppo2_peer.py cartpole|atari UPDATES
"""

import sys
import time

import ale_py
import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack

ENVS, STEPS = 8, 128

if __name__ == "__main__":
    gymnasium.register_envs(ale_py)
    if sys.argv[1] == "atari":
        # Worker processes, as ours has.
        workers = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}}
        envs = VecFrameStack(make_atari_env("BreakoutNoFrameskip-v4", ENVS, seed=0, **workers), 4)
        policy, clip = "CnnPolicy", 0.1
        options = {"n_epochs": 4, "learning_rate": 2.5e-4, "ent_coef": 0.01}
    else:
        envs, policy, clip = make_vec_env("CartPole-v1", ENVS, seed=0), "MlpPolicy", 0.2
        options = {"n_epochs": 8, "learning_rate": 1e-3}
    sizes = {"n_steps": STEPS, "batch_size": ENVS * STEPS // 4}
    model = PPO(policy, envs, clip_range=clip, clip_range_vf=clip, device="cpu", **sizes, **options)
    model.learn(ENVS * STEPS)
    started, steps = time.perf_counter(), int(sys.argv[2]) * ENVS * STEPS
    model.learn(steps, reset_num_timesteps=False)
    print(steps / (time.perf_counter() - started))
