"""The commands that belong to one algorithm."""
