"""Keras models that estimate returns."""
