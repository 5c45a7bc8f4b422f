"""Curiosity-driven reinforcement learning in TensorFlow 2, with the originals' numbers.

The names below are the public interface. Every module inside the package is free to change.
"""

from tf_curiosity.api import evaluate, export, resume, train
from tf_curiosity.errors import RunError, UserError
from tf_curiosity.serving.evaluation import Evaluation
from tf_curiosity.version import __version__

__all__ = [
    "Evaluation",
    "RunError",
    "UserError",
    "__version__",
    "evaluate",
    "export",
    "resume",
    "train",
]
