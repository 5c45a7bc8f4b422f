"""ppo2 of openai/baselines."""
