"""Environments. Nothing here imports TensorFlow, so worker processes stay small."""
