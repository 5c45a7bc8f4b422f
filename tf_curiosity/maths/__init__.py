"""Returns and running statistics, in NumPy."""
