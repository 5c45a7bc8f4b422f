"""SavedModel export and evaluation, for any algorithm."""
