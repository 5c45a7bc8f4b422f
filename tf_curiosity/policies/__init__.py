"""Keras models that map observations to distributions over actions."""
