"""How a batch is run fast. Nothing here changes a result by more than rounding."""
