"""A run's seed gives each of its parts an independent stream."""

from typing import NamedTuple

import numpy as np


class Seeds(NamedTuple):
    policy: int
    bonus: int
    draws: int
    auxiliary: int  # for a network that trains beside the bonus
    first_env: int  # The others count up from it.


def split_seed(seed: int) -> Seeds:
    streams = (
        int(np.random.SeedSequence([seed, stream]).generate_state(1)[0]) for stream in range(4)
    )
    return Seeds._make([*streams, 10_000 * seed])  # as in RND, so its sticky actions fall alike
