"""A2C, PPO and ACKTR of ikostrikov/pytorch-a2c-ppo-acktr, and two of its forks."""
