"""Learners take a batch and return named scalars."""
