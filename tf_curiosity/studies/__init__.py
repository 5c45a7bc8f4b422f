"""Figures and experiments, made of what runs and agents give."""
