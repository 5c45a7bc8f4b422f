"""garage's on-policy loop, which learns from whole episodes."""
