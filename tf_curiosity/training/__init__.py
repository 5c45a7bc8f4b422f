"""The driver, and the loops and collectors that it runs."""
