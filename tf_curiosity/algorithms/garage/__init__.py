"""The algorithms of garage.tf."""
