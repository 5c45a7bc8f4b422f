"""The off-policy algorithms of garage.tf."""
