"""Experience, as replay buffers hold it."""

from typing import Any, NamedTuple


class Transitions(NamedTuple):
    """N steps in no order: NumPy arrays on the host, tensors in a compiled step."""

    observations: Any  # [N, ...]
    actions: Any  # [N, ...]; the agent's own, before `normalize` scales them
    rewards: Any  # [N]
    next_observations: Any  # [N, ...]; at an episode's end, its true last one
    terminals: Any  # [N]; 1 where the task ended, but 0 at a time limit
