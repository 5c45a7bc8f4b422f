"""The trained agents that come with the package, as exports."""

import os
from pathlib import Path

_FOLDER = Path(__file__).parents[1] / "agents"


def agent_names() -> list[str]:
    return sorted(model.parent.name for model in _FOLDER.glob("*/saved_model.pb"))


def locate(source: Path) -> Path:
    """The export of the agent with that name, unless it is a path of the user's."""
    name, path = str(source).lower().replace("-", "_"), source.expanduser()
    return _FOLDER / name if name in agent_names() and not os.path.lexists(path) else path
