"""Action balance exploration (Song, Chen, Hu and Fan, 2020)."""
