"""A run's seed gives each of its parts an independent stream."""

from typing import NamedTuple

import numpy as np

from tf_curiosity.process.ranks import ranks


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


def evaluation_seed(seed: int) -> int:
    """For --eval_every. The best weights are then not picked on the episodes of `evaluate`."""
    return int(np.random.SeedSequence([seed, 4]).generate_state(1)[0] >> 1)


def env_seeds(seed: int, count: int, group: int = 0) -> range:
    """This rank's. As in RND, a gap follows each rank. A later group has further ones."""
    block = count + 1
    first = split_seed(seed).first_env + ranks().index * block + group * (ranks().count * block - 1)
    return range(first, first + count)


def rank_generator(stream: int) -> np.random.Generator:
    return np.random.default_rng([stream, ranks().index] if ranks().index else stream)
