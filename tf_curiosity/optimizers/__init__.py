"""Optimisers that give TensorFlow 1's numbers."""
