"""What the families from garage share: the settings and names of their networks."""
