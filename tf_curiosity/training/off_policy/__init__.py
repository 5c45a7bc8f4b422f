"""The off-policy loop, with its replay, exploration and evaluation."""
