"""Layers, initialisers and ways to run them."""
