"""baselines' policy, with what inverse reinforcement learning needs of it. See docs/ppo2.md."""

from tf_curiosity.baselines.policy import PolicyWithValue, build_policy, load_policy

__all__ = ["PolicyWithValue", "build_policy", "load_policy"]
