"""Settings as dataclasses, absl flags and flagfiles."""
