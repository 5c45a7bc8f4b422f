"""Curiosity-Bottleneck (Kim, Nam, Kim, Kim and Kim, 2019)."""
