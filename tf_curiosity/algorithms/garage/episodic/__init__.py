"""The on-policy algorithms of garage.tf, which learn from whole episodes."""
